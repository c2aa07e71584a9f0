SEED ?= 1

.PHONY: drill soak bench bench-tiles

drill: tools ## Send 1,000 tiles to three daemons, through 60 SIGKILLs and 12 crashes of servers
	go test -count 1 -timeout 40m -v -run TestDrill ./ops/drill -tiles 1000 -rounds 12 -seed $(SEED)

soak: tools ## Watch a daemon's memory, goroutines and files over 10,000 tiles
	go test -count 1 -timeout 40m -v -run TestSoak ./ops/drill -soak 10000

bench: bench-tiles bench-photoz bench-table bench-lensing ## Time everything that has a Python peer

BENCH ?= .
bench-tiles: peers $(BIN) ## Time the daemon and score on real fields, in turns with the peer
	go test -v -timeout 40m -run '^$$' -bench '$(BENCH)' -benchtime 1x ./ops/drill -program $(abspath $(BIN))
