//go:build deploy

package deploy_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveRegistry offers the npm packages in a folder, and returns the registry's URL.
func serveRegistry(t *testing.T, dist string) string {
	t.Helper()
	routes := http.NewServeMux()
	registry := httptest.NewServer(routes)
	t.Cleanup(registry.Close)
	routes.Handle("/files/", http.StripPrefix("/files/", http.FileServer(http.Dir(dist))))

	tarballs, err := filepath.Glob(filepath.Join(dist, "*.tgz"))
	require.NoError(t, err)
	for _, tarball := range tarballs {
		var manifest map[string]any
		require.NoError(t, json.Unmarshal([]byte(shell{}.run(t, "tar", "-xzOf", tarball, "package/package.json")), &manifest))
		manifest["dist"] = map[string]string{"tarball": registry.URL + "/files/" + filepath.Base(tarball)}
		name, release := fmt.Sprint(manifest["name"]), fmt.Sprint(manifest["version"])
		listing := map[string]any{"name": name, "dist-tags": map[string]string{"latest": release}, "versions": map[string]any{release: manifest}}
		routes.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(listing) })
	}
	return registry.URL
}

func testNPMPackages(t *testing.T, dist string) {
	npm, err := exec.LookPath("npm")
	require.NoError(t, err)
	user := newUser(t)
	user.env = append(user.env, "npm_config_registry="+serveRegistry(t, dist), "NO_PROXY=127.0.0.1",
		"npm_config_cache="+t.TempDir(), "npm_config_audit=false", "npm_config_update_notifier=false")

	// This is what npx runs.
	requireReadsAHome(t, user, npm, "exec", "--yes", "--", "otelcol-codex")

	prefix := t.TempDir()
	user.run(t, npm, "install", "--global", "--prefix", prefix, "otelcol-codex")
	launcher := filepath.Join(prefix, "bin", "otelcol-codex")
	binaries, err := filepath.Glob(filepath.Join(prefix, "lib", "node_modules", "otelcol-codex", "node_modules", "*"))
	require.NoError(t, err)
	require.Len(t, binaries, 1)
	requireNotices(t, binaries[0])

	_, _, err = user.try(t, launcher, "guard")
	require.EqualError(t, err, "exit status 2", "the binary's own exit code")

	guard := exec.CommandContext(t.Context(), launcher, "guard", "--max-cost", "5")
	guard.Env = slices.Concat(user.env, []string{"CODEX_HOME=" + t.TempDir()})
	log, err := guard.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, guard.Start())
	require.True(t, bufio.NewScanner(log).Scan(), "the guard says that it has started")
	require.NoError(t, guard.Process.Signal(syscall.SIGTERM))
	require.NoError(t, guard.Wait(), "the binary gets the signal, and ends in its own way")

	require.NoError(t, os.RemoveAll(binaries[0]))
	_, problem, err := user.try(t, launcher, "tree")
	require.Error(t, err)
	assert.Contains(t, problem, "which has the binary, is not installed")
}
