# The redshift starter, and the measurements in docs/accuracy.md.

GALAXIES = $(DATA)/galaxies
DEVICE ?= cpu
PHOTOZ_BENCH = go run ./ops/bench/photoz --data $(DATA) --device $(DEVICE)
# The figures use the latest XGBoost, which `make tools` installs.
PHOTOZ_XGBOOST = NIGHTSHIFT_XGBOOST_LIB=$(TOOLS)/xgboost/lib/libxgboost.so
# A typical E(B-V) of the SDSS footprint, for the samples that are not dereddened.
STARTER_EBV = 0.03

.PHONY: starter-photoz accuracy-photoz accuracy-flags accuracy-starter accuracy-planted accuracy-paper bench-photoz bench-photoz-memory test-gpu

starter-photoz: $(BIN) ## Retrain the built-in redshift model (2 minutes)
	$(PHOTOZ_XGBOOST) $(BIN) train photoz $(foreach s,main blue boss,$(GALAXIES)/$(s)-train.csv) \
		--observed --ebv $(STARTER_EBV) --render --trees 300 --out models/photoz/starter.bundle \
		--note "The built-in starter. Its accuracy comes from magnitudes: its cutouts were rendered from the rows, so pixels and size help only after retraining on real cutouts." \
		--note "The galaxies and redshifts were measured by the Sloan Digital Sky Survey (https://www.sdss.org): the Main Galaxy Sample, galaxies with u < 20, and BOSS DR10. The last two come without extinction, and were dereddened by a typical E(B-V) of $(STARTER_EBV). Together they miss faint blue galaxies, which are common on a real tile."

accuracy-photoz: ## Redshift accuracy and calibration against tuned XGBoost (10 minutes)
	@mkdir -p bin
	$(PHOTOZ_XGBOOST) $(PHOTOZ_BENCH) accuracy --cache bin/xgboost-
	$(PHOTOZ_BENCH) folds

accuracy-flags: ## What happens to galaxies unlike the training set (5 minutes)
	$(PHOTOZ_BENCH) flags

accuracy-starter: ## The redshift starter on held-out galaxies and real fields
	$(PHOTOZ_BENCH) starter --ebv $(STARTER_EBV)

accuracy-planted: ## Both image branches on a link planted in simulated pixels (15 minutes)
	$(PHOTOZ_BENCH) planted

accuracy-paper: $(BIN) ## The paper's comparison of scalar models, shortened (2 minutes)
	$(PHOTOZ_XGBOOST) $(BIN) compare photoz $(GALAXIES)/boss-train.csv --test $(GALAXIES)/boss-test.csv --dereddened \
		--models xgboost,paper-mlp --sizes 4000,16000 --folds 1 --fraction 0.25 --tune 4 --out bin/comparison.html

bench-photoz: ## Time the redshift networks beside ONNX Runtime and PyTorch (3 minutes; after `make peers`)
	$(PHOTOZ_BENCH) speed --python $(PYTHON) --peer ops/bench/photoz/peer.py

bench-photoz-memory: $(BIN) ## Peak memory of training on 500,000 cutouts (1 minute; 2 GB of disk)
	$(PHOTOZ_BENCH) memory --binary $(BIN)

test-gpu: ## Check on an NVIDIA GPU that the networks train, and agree with the CPU
	NIGHTSHIFT_TEST_GPU=1 go test -count=1 -v -run GPU ./models/...
