# Tests of deploy/ against real programs. .ci/install-deploy-tools installs them.
JAEGER := .build/tools/jaeger
MLFLOW := .build/mlflow/bin/mlflow
DEPLOY_PROGRAMS := git goreleaser npm dpkg openssl haproxy etcd kube-apiserver kubectl kustomize prometheus
DEPLOY_PATH := $(CURDIR)/.build/tools:$(CURDIR)/.build/deploy-tools/bin:$(PATH):/usr/sbin

.PHONY: test-deploy test-mlflow bench-deploy check-deploy-programs sync-deploy

test-deploy: check-deploy-programs $(JAEGER)
	PATH="$(DEPLOY_PATH)" $(GO_TEST) -tags deploy -count=1 -timeout 40m $(TESTFLAGS) ./test/deploy/

# Not in CI: MLflow takes 1.2 GB. It comes from conda-forge.
test-mlflow: $(MLFLOW)
	PATH="$(CURDIR)/$(dir $(MLFLOW)):$(PATH)" $(GO_TEST) -tags mlflow -count=1 -run TestMLflow ./test/deploy/

$(MLFLOW):
	micromamba create -qy -p $(CURDIR)/.build/mlflow -c conda-forge mlflow=3.10.1

bench-deploy: check-deploy-programs
	PATH="$(DEPLOY_PATH)" $(GO_TEST) -tags deploy -run '^$$' -bench . -benchtime 1x -timeout 40m ./test/deploy/

check-deploy-programs:
	@PATH="$(DEPLOY_PATH)"; missing=; \
	for program in $(DEPLOY_PROGRAMS); do command -v $$program >/dev/null || missing="$$missing $$program"; done; \
	if [ -n "$$missing" ]; then \
		echo "make test-deploy needs these programs on PATH:$$missing" >&2; \
		echo "On Debian or Ubuntu, .ci/install-deploy-tools installs them." >&2; \
		exit 1; \
	fi

# Each folder of deploy/ must work when it is copied alone, so they hold copies. A test compares them.
sync-deploy:
	for folder in deploy/sidecar deploy/gateway; do \
		cp deploy/collector/pipeline.yaml deploy/collector/prometheus.yaml $$folder/ && cp deploy/collector/jaeger.yaml $$folder/backend.yaml || exit; \
	done
	$(GO_TEST) ./test/deploy -run TestEmbeddedConfigs -sync

# Jaeger has a module of its own because it pins an older Collector.
$(JAEGER): tools/jaeger/go.mod tools/jaeger/go.sum
	go build -C tools/jaeger -ldflags "-s -w" -o $(CURDIR)/$@ github.com/jaegertracing/jaeger/cmd/jaeger
