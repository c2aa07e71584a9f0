.PHONY: bench-table
bench-table: $(BIN) ## Time a million-row table through score against pandas and XGBoost
	$(PYTHON) ops/bench/table.py $(BIN) $(DATA)/galaxies models/photoz/starter.bundle
