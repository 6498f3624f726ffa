//go:build deploy

package deploy_test

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// cluster is a kube-apiserver on etcd. It has no node, so no pod runs.
type cluster struct {
	dir, url, token string
	flags           []string
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	dir, token := t.TempDir(), rand.Text()
	etcd, peer, api := collectortest.FreeAddress(t), "http://"+collectortest.FreeAddress(t), collectortest.FreeAddress(t)
	collectortest.StartServer(t, collectortest.Server{Path: "etcd", Dir: dir, Address: etcd, Args: []string{
		"--listen-client-urls=http://" + etcd, "--advertise-client-urls=http://" + etcd,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}})
	shell{dir: dir}.run(t, "openssl", "genrsa", "-out", "accounts.key", "2048")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte(token+",test,test,system:masters\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), nil, 0o600))
	host, port, err := net.SplitHostPort(api)
	require.NoError(t, err)
	collectortest.StartServer(t, collectortest.Server{Path: "kube-apiserver", Dir: dir, Address: api, Args: []string{
		"--etcd-servers=http://" + etcd, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--cert-dir=certs", "--token-auth-file=tokens.csv", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=https://" + api,
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
	}})
	c := cluster{dir: dir, url: "https://" + api, token: token, flags: []string{
		"--kubeconfig=kubeconfig", "--cache-dir=cache", "--server=https://" + api, "--token=" + token,
		"--certificate-authority=certs/apiserver.crt", "--warnings-as-errors",
	}}
	eventually(t, func(collect *assert.CollectT) {
		problems, err := c.kubectl(t, "", "get", "--raw=/readyz")
		assert.NoError(collect, err, problems)
	})
	return c
}

func (c cluster) kubectl(t *testing.T, stdin string, args ...string) (problems string, err error) {
	t.Helper()
	_, problems, err = shell{dir: c.dir, stdin: stdin}.try(t, "kubectl", append(args, c.flags...)...)
	return problems, err
}

func (c cluster) must(t *testing.T, stdin string, args ...string) {
	t.Helper()
	problems, err := c.kubectl(t, stdin, args...)
	require.NoError(t, err, problems)
}

// addNamespace applies a folder's namespace, and does a controller's work for it.
func (c cluster) addNamespace(t *testing.T, folder, namespace string) {
	t.Helper()
	c.must(t, "", "apply", "-f", shipped(folder+"/namespace.yaml"))
	c.must(t, "", "create", "serviceaccount", "default", "--namespace", namespace)
}

// podOf returns the pod that a controller would make of a workload.
func podOf(t *testing.T, workload object) string {
	t.Helper()
	var spec map[string]any
	require.NoError(t, workload.Spec.Template.Spec.Decode(&spec))
	volumes, _ := spec["volumes"].([]any)
	for _, claim := range workload.Spec.Claims {
		name := claim.Metadata.Name
		volumes = append(volumes, map[string]any{"name": name, "persistentVolumeClaim": map[string]string{"claimName": name}})
	}
	spec["volumes"] = volumes
	metadata := map[string]any{"name": workload.Metadata.Name, "namespace": workload.Metadata.Namespace, "labels": workload.Spec.Template.Metadata.Labels}
	pod, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
	require.NoError(t, err)
	return string(pod)
}

func TestOverlaysPassADryRunUnderTheRestrictedProfile(t *testing.T) {
	cluster := startCluster(t)
	dryRun := []string{"apply", "--dry-run=server", "--validate=strict", "-f", "-"}
	for folder, wantPods := range map[string]int{"sidecar": 1, "gateway": 2} {
		t.Run(folder, func(t *testing.T) {
			rendered := render(t, folder)
			namespace := rendered.objects[len(rendered.objects)-1].Metadata.Namespace
			cluster.addNamespace(t, folder, namespace)
			cluster.must(t, rendered.text, dryRun...)

			// The profile is enforced on pods alone. A workload gets only a warning.
			var pods int
			for _, workload := range rendered.objects {
				if workload.Spec.Template.Spec.IsZero() {
					continue
				}
				pods++
				pod := podOf(t, workload)
				cluster.must(t, pod, dryRun...)
				problems, err := cluster.kubectl(t, strings.ReplaceAll(pod, "runAsNonRoot: true", "runAsNonRoot: false"), dryRun...)
				require.Error(t, err)
				assert.Contains(t, problems, `violates PodSecurity "restricted`)
			}
			assert.Equal(t, wantPods, pods)
		})
	}
}
