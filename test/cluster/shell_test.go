//go:build cluster

package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// patience bounds every command and wait. It is long because a test that passes never uses it up.
const patience = 10 * time.Minute

// nodeIP is the address at which pods reach this process. The rig sets it.
var nodeIP = os.Getenv("NODE_IP")

// TestMain keeps the tests away from any other cluster that kubectl may know.
func TestMain(m *testing.M) {
	rigKubeconfig := filepath.Join(os.Getenv("CLUSTER_WORK"), "state", "etc", "kubeconfig")
	if nodeIP == "" || os.Getenv("KUBECONFIG") != rigKubeconfig {
		fmt.Fprintln(os.Stderr, "These tests run only in their own cluster: use make test-cluster.")
		os.Exit(2)
	}
	m.Run()
}

// shell runs commands in a folder, as a user of the cluster would.
type shell struct {
	dir   string
	stdin string
}

// copyOf returns a shell in a new copy of a folder of deploy/.
func copyOf(t *testing.T, folder string) shell {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout.Root(), "deploy", folder))))
	return shell{dir: dir}
}

// try runs a script up to its first failure, and returns its standard output. An error includes all that it printed.
func (s shell) try(script string) (string, error) {
	// A test's own context has ended by the time of its cleanup, which runs commands too.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = s.dir
	cmd.Stdin = strings.NewReader(s.stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%w, from:\n%s\n%s%s", err, script, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}

// run is try for a script that must succeed.
func (s shell) run(t *testing.T, script string) string {
	t.Helper()
	stdout, err := s.try(script)
	require.NoError(t, err)
	return stdout
}

func (s shell) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	require.NoError(t, err)
	return string(content)
}

func (s shell) write(t *testing.T, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
}

// edit replaces a text that a file has exactly once.
func (s shell) edit(t *testing.T, name, before, after string) {
	t.Helper()
	content := s.read(t, name)
	require.Equal(t, 1, strings.Count(content, before), "occurrences of %q in %s", before, name)
	s.write(t, name, strings.Replace(content, before, after, 1))
}

// kubectl runs it with arguments as a shell would read them, and returns its standard output.
func kubectl(t *testing.T, arguments string) string {
	t.Helper()
	return shell{}.run(t, "kubectl "+arguments)
}

// apply gives the cluster the objects of a manifest.
func apply(t *testing.T, manifest string) {
	t.Helper()
	shell{stdin: manifest}.run(t, "kubectl apply -f -")
}

// eventually repeats a check until it passes.
func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, time.Second)
}
