//go:build e2e

// Package e2e drives real Codex releases against the scripted model, through
// the real binary. It also records the captures. Run it with `make e2e`.
package e2e

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	codexFlag = flag.String("codex", "", "paths of the Codex commands to test, separated by spaces")
	keepFlag  = flag.String("keep", "", "an absolute `folder` in which to leave every recording, as VERSION/SCENARIO")
	renewFlag = flag.Bool("renew", false, "record only the captures that testdata has, and replace them")
)

func TestMain(m *testing.M) {
	if code, ranElsewhere := isolate(); ranElsewhere {
		os.Exit(code)
	}
	os.Exit(m.Run())
}

// release is an installed Codex.
type release struct{ path, version string }

func forEachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	paths := strings.Fields(*codexFlag)
	require.NotEmpty(t, paths, "no -codex given: run `make e2e`")
	for _, path := range paths {
		command := exec.CommandContext(t.Context(), path, "--version")
		command.Env = append(os.Environ(), "CODEX_HOME="+t.TempDir())
		output, err := command.Output()
		require.NoError(t, err)
		version := strings.TrimSpace(strings.TrimPrefix(string(output), "codex-cli"))
		t.Run(version, func(t *testing.T) { test(t, release{path, version}) })
	}
}
