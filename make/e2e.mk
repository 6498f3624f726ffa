# Real Codex releases against the scripted model. See testdata/README.md.
CODEX_VERSION ?= 0.153.4 0.177.4
# More flags for `go test`, such as -run TestWrap or -keep DIR.
E2E_FLAGS ?=

CODEX_INSTALLS = $(CODEX_VERSION:%=.build/codex/%/node_modules/.bin/codex)
# -codex and the flags after it are the test program's own.
E2E_TEST = $(GO_TEST) -tags e2e -count 1 -timeout 45m ./test/e2e -codex "$(abspath $(CODEX_INSTALLS))"

.PHONY: e2e record

.build/codex/%/node_modules/.bin/codex:
	npm install --prefix .build/codex/$* --no-save --no-audit --no-fund --ignore-scripts @openai/codex@$*

SDK_INSTALL := examples/sdk/node_modules/.package-lock.json
$(SDK_INSTALL): examples/sdk/package.json
	cd examples/sdk && npm install --no-audit --no-fund --ignore-scripts

# The build downloads every module, which the tests cannot do from their network namespace.
e2e: build $(CODEX_INSTALLS) $(SDK_INSTALL)
	$(E2E_TEST) $(E2E_FLAGS)

record: build $(CODEX_INSTALLS)
	$(E2E_TEST) -renew -run TestRecording $(E2E_FLAGS)
