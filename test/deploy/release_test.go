//go:build deploy

package deploy_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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

// newUser is outside the checkout, and has no Go on their PATH.
func newUser(t *testing.T) shell {
	t.Helper()
	home, programs := t.TempDir(), t.TempDir()
	for _, name := range []string{"node", "sh"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(programs, name)))
	}
	return shell{dir: home, env: []string{"HOME=" + home, "OTELCOL_CODEX_HOME=" + t.TempDir(), "PATH=" + programs}}
}

// requireReadsAHome runs an installed program on Codex's transcripts. The command is what comes before the program's arguments.
func requireReadsAHome(t *testing.T, user shell, command ...string) {
	t.Helper()
	home := capture.LoadCounted(t, "0.177.4/why-forks-v2")
	user.env = append(slices.Clone(user.env), "CODEX_HOME="+home.Dir, "OTELCOL_CODEX_TRANSCRIPTS=")
	run := func(arguments ...string) string {
		return user.run(t, command[0], slices.Concat(command[1:], arguments)...)
	}

	assert.Equal(t, "otelcol-codex version "+version, run("--version"))
	requireAllAgents(t, home.Truth, run("tree", "--json"))
	assert.Regexp(t, `\$0\.80 +28% +Inherited`, run("why"))
}

func requireAllAgents(t *testing.T, truth capture.Truth, tree string) {
	t.Helper()
	for _, agent := range truth.Agents {
		require.Contains(t, tree, agent.ID)
		require.Contains(t, tree, agent.SpawnCall)
	}
}

// requireWorks also runs an installed binary as a collector.
func requireWorks(t *testing.T, binary string) {
	t.Helper()
	requireReadsAHome(t, newUser(t), binary)

	user := newUser(t)
	assert.Contains(t, user.run(t, binary, "demo"), "/root")
	run := capture.Load(t, "0.177.4/nested-v2")
	collector := collectortest.Start(t, collectortest.Options{Binary: binary, Configs: []string{"builtin:config"}, Env: user.env})
	collector.Send(t, run.Requests...)
	collector.Stop()
	user.run(t, binary, "verify")
	requireAllAgents(t, run.Truth, user.run(t, binary, "tree", "--json"))
}

// requireNotices looks for a module under the MPL, the C library inside SQLite, and the list of prices.
func requireNotices(t *testing.T, folder string) {
	t.Helper()
	assert.FileExists(t, filepath.Join(folder, "LICENSE"))
	notices := read(t, filepath.Join(folder, "THIRD-PARTY-NOTICES.txt"))
	for _, text := range []string{"github.com/hashicorp/golang-lru/v2@v", "Mozilla Public License, version 2.0", "musl", "LICENSE.genai-prices"} {
		assert.True(t, strings.Contains(notices, text), "the notices lack %q", text) //nolint:testifylint // Contains would print them whole.
	}
}

// newRepository has the checkout's files in one commit.
func newRepository(t *testing.T) shell {
	t.Helper()
	repository := shell{dir: copySources(t), env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	repository.run(t, "git", "init", "--quiet")
	repository.run(t, "git", "add", ".")
	repository.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Release")
	repository.run(t, "git", "tag", version)
	return repository
}

func TestEachPackageOfAReleaseRunsWithNoCheckout(t *testing.T) {
	repository := newRepository(t)
	require.NoError(t, os.WriteFile(filepath.Join(repository.dir, "deploy", "sidecar", "openai-key.txt"), nil, 0o600))
	repository.run(t, "make", "dist", "PLATFORMS=linux/"+runtime.GOARCH)
	dist := shell{dir: filepath.Join(repository.dir, "dist")}
	name := fmt.Sprintf("otelcol-codex_%s_linux_%s", version, runtime.GOARCH)

	t.Run("checksums", func(t *testing.T) {
		checked := dist.run(t, "sha256sum", "--check", "checksums.txt")
		for _, ending := range []string{".tar.gz", ".deb", ".rpm", ".tgz"} {
			assert.Contains(t, checked, ending+": OK")
		}
	})
	t.Run("archive", func(t *testing.T) {
		dist.run(t, "tar", "-xzf", name+".tar.gz")
		folder := filepath.Join(dist.dir, name)
		requireNotices(t, folder)
		assert.FileExists(t, filepath.Join(folder, "deploy", "collector", "pipeline.yaml"))
		assert.NoFileExists(t, filepath.Join(folder, "deploy", "sidecar", "openai-key.txt"))
		requireWorks(t, filepath.Join(folder, "otelcol-codex"))
	})
	t.Run("deb", func(t *testing.T) {
		root := t.TempDir()
		dist.run(t, "dpkg", "--root", root, "--log", filepath.Join(root, "log"), "--force-not-root", "--force-bad-path", "--install", name+".deb")
		requireNotices(t, filepath.Join(root, "usr", "share", "doc", "otelcol-codex"))
		requireWorks(t, filepath.Join(root, "usr", "bin", "otelcol-codex"))
	})
	t.Run("npm", func(t *testing.T) { testNPMPackages(t, dist.dir) })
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
	origin := newRepository(t)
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
	context.run(t, "make", "static", "notices", "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH)
	assert.Contains(t, read(t, filepath.Join(context.dir, ".build", "THIRD-PARTY-NOTICES.txt")), "otelcol-codex LICENSE")

	binary := filepath.Join(context.dir, "bin", "otelcol-codex")
	file, err := elf.Open(binary)
	require.NoError(t, err)
	assert.Nil(t, file.Section(".interp"), "an empty image has no dynamic loader")
	require.NoError(t, file.Close())
	assert.Contains(t, context.run(t, binary, "--version"), version)
}
