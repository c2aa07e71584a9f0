.PHONY: check-photometry bench-photometry
check-photometry: ## Compare the photometry with SDSS's catalogue and with injected galaxies
	go test ./models/realsky -count 1 -v -rounds 30

bench-photometry: ## Time the measurement of real, large and crowded tiles
	go test ./models/realsky -run NONE -bench Measure -cpu 1
