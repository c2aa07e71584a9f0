# The lensing starter, and the measurements in docs/cosmology.md.

LENSING = bin/lensing
LENSING_FRACTION ?= 0.0001

.PHONY: starter-lensing accuracy-lensing accuracy-lensing-skies accuracy-lensing-others accuracy-lensing-gaussian compare-lensing bench-lensing

starter-lensing: $(BIN) ## Retrain the built-in cosmology model (4 minutes)
	$(BIN) train lensing --out models/lensing/starter.bundle

$(LENSING):
	mkdir -p $@

$(LENSING)/mask.fits: ops/bench/lensing_maps.py
	$(PYTHON) $< $(LENSING)

accuracy-lensing: $(BIN) | $(LENSING) ## Coverage and contour areas of the cosmology starter on unseen flat maps (1 minute)
	$(BIN) evaluate lensing --count 600 --out $(LENSING)/flat.html

accuracy-lensing-skies: $(BIN) $(LENSING)/mask.fits ## The cosmology starter on 10 whole and 10 masked skies (4 minutes)
	$(BIN) simulate map --nside 1024 --galaxy-density 8.53 --count 10 --seed 1 --out $(LENSING)/skies
	$(BIN) simulate map --nside 1024 --galaxy-density 30 --count 10 --seed 2 --mask $(LENSING)/mask.fits --out $(LENSING)/masked
	for maps in skies masked; do $(BIN) evaluate lensing $(LENSING)/$$maps --out $(LENSING)/$$maps.html || exit 1; done

accuracy-lensing-others: $(BIN) $(LENSING)/mask.fits ## The cosmology starter on maps from healpy and GLASS (4 minutes)
	for maps in synfast glass glass-skies; do $(BIN) evaluate lensing $(LENSING)/$$maps --out $(LENSING)/$$maps.html || exit 1; done

accuracy-lensing-gaussian: $(BIN) | $(LENSING) ## Show that the lensing network gains nothing on Gaussian maps (1 minute)
	$(BIN) train lensing --gaussian --skies 3000 --out $(LENSING)/gaussian.bundle
	$(BIN) evaluate lensing --gaussian --count 300 --model $(LENSING)/gaussian.bundle --out $(LENSING)/gaussian.html

compare-lensing: $(BIN) | $(LENSING) ## The lensing paper's comparison, at LENSING_FRACTION of its curriculum (15 minutes)
	$(BIN) compare lensing --fraction $(LENSING_FRACTION) --skies 1500 --count 100 --galaxy-density 8.53 --smoothing-pixels 0.5,1,2.5 \
		--out $(LENSING)/comparison.html

bench-lensing: $(BIN) ## Time an nside 1024 sky through score against healpy, SciPy and PyTorch (2 minutes)
	$(PYTHON) ops/bench/lensing.py $(BIN) models/lensing/starter.bundle
