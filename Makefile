# GoMLX's CPU kernels and ours need the simd experiment. Nothing needs cgo.
export GOEXPERIMENT := simd
export CGO_ENABLED := 0

BIN := bin/nightshift
DATA ?= ../shared/data
CACHE := $(if $(filter Darwin,$(shell uname)),$(HOME)/Library/Caches,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))
TOOLS := $(CACHE)/nightshift-tools
PYTHON := $(TOOLS)/python/bin/python

.PHONY: build demo test lint tools peers help $(BIN)

build: $(BIN) ## Write bin/nightshift

$(BIN):
	go build -o $@ .

demo: $(BIN) ## Run the whole path on a simulated field and map (ARGS=--stay keeps it up)
	$(BIN) demo $(ARGS)

test: tools ## Run the tests
	go test -timeout 14m ./...

lint: lint-deploy ## Run go vet, golangci-lint, ruff, mypy and lint-deploy
	.ci/tools golangci-lint python
	go vet ./...
	$(TOOLS)/golangci-lint/golangci-lint run
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy $$(git ls-files '*.py' | grep -v testdata/)

tools: ## Get the servers and libraries that the tests use
	.ci/tools

peers: tools ## Get the Python stack that the benchmarks compare with
	.ci/tools peers

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 26

include $(sort $(wildcard ops/*/*.mk))
