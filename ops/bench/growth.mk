.PHONY: bench-growth
bench-growth: $(BIN) ## Time score on crowded and large fields, and on skies up to nside 4096
	$(PYTHON) ops/bench/growth.py $(BIN)
