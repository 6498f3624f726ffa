# All that a release has, in dist/: make dist VERSION=v1.2.3
# It needs goreleaser and npm, and publishes nothing. PLATFORMS=linux/arm64 builds for one platform only.
VERSION ?= $(shell git describe --tags --dirty --match 'v[0-9]*' 2>/dev/null || echo v0.0.0-g$$(git describe --always --dirty --exclude '*'))
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

NOTICES := .build/THIRD-PARTY-NOTICES.txt
# The files that go beside the binary. Only what git tracks, so that no key or state from a trial in deploy/ is shipped.
DIST_FILES = $(shell git ls-files LICENSE docs deploy examples skills '*.md' '*.schema.json' $(LINKED_FROM_MANUAL) ':!*_test.go' ':!*testdata*' ':!test')
LINKED_FROM_MANUAL := cmd/otelcol-codex/builtin.yaml internal/codex/keys.go internal/history/index.sql
DIST_STAGE := .build/dist-files

.PHONY: dist notices static

dist: notices
	rm -rf $(DIST_STAGE)
	@git checkout-index --prefix=$(DIST_STAGE)/ -- $(DIST_FILES)
	cp $(NOTICES) $(DIST_STAGE)/
	PATH="$(DEPLOY_PATH)" VERSION="$(VERSION)" PLATFORMS="$(PLATFORMS)" goreleaser release --snapshot --clean --timeout 2h
	node release/npm/pack.mjs $(DIST_STAGE)

notices:
	mkdir -p .build
	go run ./release/notices $(PLATFORMS) > $(NOTICES)

# The binary of the container image. .goreleaser.yaml has the same flags.
static:
	go build -ldflags "-s -w -X main.version=$(VERSION)" -o $(BINARY) ./cmd/otelcol-codex
