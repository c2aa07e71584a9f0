CATALOG_ROWS ?= 2000000 20000000

.PHONY: bench-catalog
bench-catalog: ## Time writing and searching 2 and 20 million rows against q3c (needs postgresql-NN-q3c and 35 GB)
	go build -o bin/bench-catalog ./ops/bench/catalog
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && bin/bench-catalog "$$dir" $(CATALOG_ROWS)
