CATALOG_ROWS ?= 2000000 20000000

.PHONY: bench-catalog
bench-catalog: ## Time writing and searching 2 and 20 million rows against q3c (needs postgresql-NN-q3c and 35 GB)
	go build -o bin/bench-catalog ./ops/bench/catalog
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && for rows in $(CATALOG_ROWS); do \
		bin/bench-catalog load "$$dir" $$rows && bin/bench-catalog time "$$dir" $$rows || exit 1; \
	done
