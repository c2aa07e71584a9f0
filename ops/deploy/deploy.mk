PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(or $(shell git describe --tags --match 'v*' 2>/dev/null | sed 's/^v//; s/-/+/g'),\
	0.0.0$(shell git log -1 --format=+git%cd.%h --date=format:%Y%m%d%H%M 2>/dev/null))
ARCH := $(shell go env GOARCH)
DIST := nightshift-$(VERSION)-$(shell go env GOOS)-$(ARCH)
DOC = $(DESTDIR)$(PREFIX)/share/doc/nightshift
EXAMPLES := $(addprefix ops/deploy/,nightshift.yaml nightshift.service nightshift.cron alerts.yaml dashboard.json compose.yaml kubernetes.yaml)

.PHONY: install dist tarball deb lint-deploy check-install

install: $(BIN) ## Install under PREFIX: /usr/local for root, else ~/.local
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DOC)/docs" "$(DOC)/examples"
	install -m 755 $(BIN) "$(DESTDIR)$(PREFIX)/bin"
	install -m 644 README.md CHANGELOG.md LICENSE "$(DOC)"
	install -m 644 docs/* "$(DOC)/docs"
	install -m 644 $(EXAMPLES) "$(DOC)/examples"

dist: tarball deb ## Write a tarball and a .deb to dist/

tarball: $(BIN)
	rm -rf dist/$(DIST)
	$(MAKE) -o $(BIN) install DESTDIR=dist/$(DIST) PREFIX=
	tar -C dist -czf dist/$(DIST).tar.gz $(DIST)
	rm -r dist/$(DIST)

deb: $(BIN)
	rm -rf dist/deb
	$(MAKE) -o $(BIN) install DESTDIR=dist/deb PREFIX=/usr
	install -D -m 644 LICENSE dist/deb/usr/share/doc/nightshift/copyright
	install -D -m 644 -t dist/deb/etc/nightshift ops/deploy/nightshift.yaml
	install -D -m 644 -t dist/deb/usr/lib/systemd/system ops/deploy/nightshift.service
	install -D -m 644 -t dist/deb/DEBIAN ops/deploy/debian/conffiles
	install -m 755 ops/deploy/debian/p* dist/deb/DEBIAN
	sed "s/@VERSION@/$(VERSION)/; s/@ARCH@/$(ARCH)/; s/@SIZE@/$$(du -ks dist/deb | cut -f1)/" ops/deploy/debian/control > dist/deb/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build dist/deb dist
	rm -r dist/deb

lint-deploy: ## Lint the Dockerfile, the compose file, the manifests and the shell scripts
	.ci/tools python shellcheck
	$(TOOLS)/python/bin/hadolint Dockerfile
	$(TOOLS)/shellcheck/bin/shellcheck .ci/run .ci/tools ops/deploy/debian/p* ops/deploy/image ops/deploy/check-install
	$(PYTHON) -m check_jsonschema --builtin-schema compose-spec ops/deploy/compose.yaml
	$(PYTHON) -m kubernetes_validate --strict ops/deploy/kubernetes.yaml

check-install: ## As root: install each way on a fresh Debian, and run the demo as an ordinary user
	unshare --mount ops/deploy/check-install
