// Package cluster follows the manual in a real Kubernetes cluster. Its tests have
// the build tag `cluster`, and run inside the cluster's namespaces under `make test-cluster`.
package cluster
