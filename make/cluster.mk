.PHONY: test-cluster

# Follows the manual's commands in a real one-node cluster. test/cluster/README.md says what it needs.
# For example: make test-cluster TESTFLAGS='-run TestGateway'
test-cluster:
	$(GO_TEST) -tags cluster -exec $(CURDIR)/test/cluster/rig/run -v -count=1 -parallel 4 -timeout 40m $(TESTFLAGS) ./test/cluster/
