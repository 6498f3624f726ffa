BINARY := bin/otelcol-codex
# Tools are pinned in tools/go.mod, so that importers of the components do not inherit them.
TOOL := go tool -modfile=$(CURDIR)/tools/go.mod

# Every target compiles as a release and ocb do, so each dependency is compiled
# once, and once more for the race detector. `make lint` does all of vet's checks.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
GO_TEST := go test -vet=off
# Prints a git tree of the working files, and leaves the real index alone.
SNAPSHOT := mkdir -p .build && export GIT_INDEX_FILE=.build/index && git add -A && git write-tree

.DEFAULT_GOAL := build
.PHONY: build demo run test test-race lint vet-other-systems generate check-generated

include $(wildcard make/*.mk)

build:
	go build -o $(BINARY) ./cmd/otelcol-codex

demo: build
	$(BINARY) demo

run: build
	$(BINARY)

# Tests of the binary mostly wait for it, so more of them run at once than a small machine has cores.
test:
	$(GO_TEST) -parallel 8 ./...

# Needs a C compiler.
test-race:
	CGO_ENABLED=1 $(GO_TEST) -race -timeout 30m ./...

lint:
	go vet -tags e2e,deploy,browser,mlflow,cluster ./...
	$(TOOL) golangci-lint run

# Neither system's code can be run on Linux, so this is its only check there.
vet-other-systems:
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...

generate:
	go generate ./...
	mkdir -p .build
	$(TOOL) builder --config builder-config.yaml --skip-compilation --skip-get-modules
	gofmt .build/ocb/components.go > cmd/otelcol-codex/components.go

# Fails if generating, or tidying the module, would change or add a file.
check-generated:
	@before=$$($(SNAPSHOT)) && $(MAKE) generate && after=$$($(SNAPSHOT)) && \
	git diff --stat --exit-code $$before $$after || { echo "Generated code is stale: run 'make generate'." >&2; exit 1; }
	go mod tidy -diff
