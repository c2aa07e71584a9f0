FUZZTIME ?= 30s

.PHONY: bench-files fuzz-files

bench-files: ## time reading an SDSS frame, and the bzip2 decoders
	go test -p 1 -run '^$$' -bench 'SDSSFrame|^BenchmarkFrame' -cpu 1 ./preprocess/frame ./preprocess/fits/bzip2

fuzz-files: ## fuzz the FITS, compression and WCS parsers, each for FUZZTIME
	for package in fits fits/codec fits/bzip2 wcs frame; do \
		go test -run '^$$' -fuzz Fuzz -fuzztime $(FUZZTIME) -fuzzminimizetime 50x ./preprocess/$$package || exit 1; \
	done
