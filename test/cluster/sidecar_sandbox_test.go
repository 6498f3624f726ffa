//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

const (
	readLogin       = "cat /home/codex/.codex/auth.json"
	readTranscripts = "cat /home/codex/.codex/sessions/*/*/*/*"
)

func (p *sidecarPod) testCommands(t *testing.T) {
	const patch = "*** Begin Patch\n*** Add File: patched.txt\n+by a patch\n*** End Patch\n"
	printed := p.runAsAgent(t, params{"sandbox": "workspace-write"},
		scripted.Shell("echo by a command >written.txt"),
		scripted.Shell("printf '"+patch+"' | apply_patch"),
		scripted.Shell("touch /home/codex/outside.txt || true"),
	)
	assert.Equal(t, "by a command\nby a patch", p.runInCodex(t, "cat /workspace/written.txt /workspace/patched.txt"))
	assert.Contains(t, printed, "outside.txt': Read-only file system")
}

func (p *sidecarPod) testHiddenHome(t *testing.T) {
	// Outside the sandbox, both commands do find what the agents must not.
	p.runAsAgent(t, params{})
	require.Contains(t, p.runInCodex(t, readLogin), p.apiKey)
	require.Contains(t, p.runInCodex(t, readTranscripts), scripted.Canary)

	const readBoth = readLogin + "; " + readTranscripts + " || true"
	cases := map[string]struct {
		settings params
		call     scripted.Call
	}{
		"by default":        {params{}, scripted.Shell(readBoth)},
		"with writes":       {params{"sandbox": "workspace-write", "cwd": "/home/codex"}, scripted.Shell(readBoth)},
		"with full access":  {params{"sandbox": "danger-full-access"}, scripted.Shell(readBoth)},
		"after an approval": {params{"approvalPolicy": "on-request"}, scripted.Escalated(readBoth)},
		"through /proc":     {params{}, scripted.Shell("cat /proc/1/root/home/codex/.codex/auth.json || true")},
	}
	for name, attempt := range cases {
		t.Run(name, func(t *testing.T) {
			printed := p.runAsAgent(t, attempt.settings, attempt.call)
			assert.Contains(t, printed, "auth.json: Permission denied")
			assert.NotContains(t, printed, p.apiKey)
			assert.NotContains(t, printed, scripted.Canary)
		})
	}

	// Codex runs this file outside the sandbox whenever a thread starts.
	t.Run("through the shell's startup file", func(t *testing.T) {
		printed := p.runAsAgent(t, params{"sandbox": "workspace-write", "cwd": "/home/codex"}, scripted.Shell("echo true >>~/.profile || true"))
		assert.Regexp(t, `\.profile: (Read-only file system|No such file or directory)`, printed)
	})
}

func (p *sidecarPod) testToken(t *testing.T) {
	within := p.runInCodex(t, "env; ps -e -ww -o args; find /run /etc/codex -type f -exec cat {} +")
	require.Contains(t, within, "--ws-token-sha256")
	assert.NotContains(t, within, p.token)

	// An agent can read the hash, which must be of no use.
	hash := p.runInCodex(t, "printenv TOKEN_SHA256")
	eventually(t, func(c *assert.CollectT) {
		_, err := dialAppServer(t.Context(), hash)
		assert.ErrorContains(c, err, "401")
	})
}
