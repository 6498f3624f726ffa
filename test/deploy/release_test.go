//go:build deploy

package deploy_test

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	module  = "github.com/spawnlink/otelcol-codex"
	version = "v0.99.0"
)

// requireWorks runs an installed binary outside the checkout, as a new user would.
func requireWorks(t *testing.T, binary string) {
	t.Helper()
	user := shell{dir: t.TempDir(), env: []string{"OTELCOL_CODEX_HOME=" + t.TempDir()}}
	assert.Equal(t, "otelcol-codex version "+version, user.run(t, binary, "--version"))
	assert.Contains(t, user.run(t, binary, "demo"), "/root")

	run := capture.Load(t, "0.177.4/nested-v2")
	collector := collectortest.Start(t, collectortest.Options{Binary: binary, Configs: []string{"builtin:config"}, Env: user.env})
	collector.Send(t, run.Requests...)
	collector.Stop()
	user.run(t, binary, "verify")
	tree := user.run(t, binary, "tree", "--json")
	for _, agent := range run.Truth.Agents {
		assert.Contains(t, tree, agent.ID)
		assert.Contains(t, tree, agent.SpawnCall)
	}
}

func TestArchiveRunsOutsideTheCheckout(t *testing.T) {
	dist, name := t.TempDir(), fmt.Sprintf("otelcol-codex_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	shell{dir: collectortest.Root()}.run(t, "make", "dist", "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+dist)
	archive := name + ".tar.gz"
	sum := sha256.Sum256([]byte(read(t, filepath.Join(dist, archive))))
	assert.Equal(t, fmt.Sprintf("%x  %s\n", sum, archive), read(t, filepath.Join(dist, "checksums.txt")))

	shell{dir: dist}.run(t, "tar", "-xzf", archive)
	assert.FileExists(t, filepath.Join(dist, name, "LICENSE"))
	assert.FileExists(t, filepath.Join(dist, name, "deploy", "collector", "pipeline.yaml"))
	requireWorks(t, filepath.Join(dist, name, "otelcol-codex"))
}

// copySources copies the files of the checkout that git does not ignore, under the given paths.
func copySources(t *testing.T, paths ...string) string {
	t.Helper()
	dir, checkout := t.TempDir(), shell{dir: collectortest.Root()}
	list := checkout.run(t, "git", append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}, paths...)...)
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		content, err := os.ReadFile(filepath.Join(checkout.dir, name))
		if os.IsNotExist(err) {
			continue // deleted, and not yet committed
		}
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func TestGoInstallFromAGitURL(t *testing.T) {
	origin := shell{dir: copySources(t), env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	origin.run(t, "git", "init", "--quiet")
	origin.run(t, "git", "add", ".")
	origin.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Release")
	origin.run(t, "git", "tag", version)

	bin := t.TempDir()
	shell{dir: t.TempDir(), env: []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin.dir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		// The made-up version must stay out of the user's module cache, which serves
		// the other modules instead: they were verified when they went into it.
		"GOMODCACHE=" + t.TempDir(), "GOSUMDB=off",
		"GOPROXY=file://" + shell{}.run(t, "go", "env", "GOMODCACHE") + "/cache/download," + shell{}.run(t, "go", "env", "GOPROXY"),
		// As in `make dist`, whose compiled packages are then used again.
		"CGO_ENABLED=0",
	}}.run(t, "go", "install", "-trimpath", "-modcacherw", module+"/cmd/otelcol-codex@"+version)
	requireWorks(t, filepath.Join(bin, "otelcol-codex"))
}

// This builds no image. It runs the Dockerfile's build command on the files that .dockerignore lets in.
func TestTheImagesBinaryIsStatic(t *testing.T) {
	var allowed []string
	for line := range strings.Lines(read(t, filepath.Join(collectortest.Root(), ".dockerignore"))) {
		if path, found := strings.CutPrefix(strings.TrimSpace(line), "!"); found {
			allowed = append(allowed, path)
		}
	}
	require.Contains(t, read(t, filepath.Join(collectortest.Root(), "Dockerfile")), "make static VERSION=$VERSION")
	context := shell{dir: copySources(t, allowed...)}
	context.run(t, "make", "static", "VERSION="+version)

	binary := filepath.Join(context.dir, "bin", "otelcol-codex")
	file, err := elf.Open(binary)
	require.NoError(t, err)
	assert.Nil(t, file.Section(".interp"), "an empty image has no dynamic loader")
	require.NoError(t, file.Close())
	assert.Contains(t, context.run(t, binary, "--version"), version)
}
