//go:build cluster

package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// useNamespace removes a namespace when the test ends, and first logs its pods' state and output if the test failed.
// It does not create the namespace, which the manual's commands do.
func useNamespace(t *testing.T, namespace string) {
	t.Helper()
	t.Cleanup(func() {
		if t.Failed() {
			logPods(t, namespace)
		}
		// The pods are deleted first and by themselves, or they would take their whole time to stop.
		_, err := shell{}.try(fmt.Sprintf(`
			kubectl -n %[1]s delete statefulsets,deployments,replicasets,daemonsets --all --cascade=orphan
			kubectl -n %[1]s delete pods --all --grace-period=1
			kubectl delete namespace %[1]s --ignore-not-found`, namespace))
		assert.NoError(t, err)
	})
}

func logPods(t *testing.T, namespace string) {
	t.Helper()
	report, err := shell{}.try(fmt.Sprintf(`
		kubectl -n %[1]s get pods --output wide
		kubectl -n %[1]s get events --field-selector type=Warning
		for pod in $(kubectl -n %[1]s get pods --output name); do
			kubectl -n %[1]s logs $pod --all-containers --prefix --tail 40 --previous 2>/dev/null || true
			kubectl -n %[1]s logs $pod --all-containers --prefix --tail 40 2>&1 || true
		done`, namespace))
	if err != nil {
		report = err.Error()
	}
	t.Logf("namespace %s:\n%s", namespace, report)
}

// awaitRollout waits until all pods of a workload, such as statefulset/NAME, are of its latest version and ready.
func awaitRollout(t *testing.T, namespace, workload string) {
	t.Helper()
	kubectl(t, "-n "+namespace+" rollout status "+workload)
}
