//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

func TestCodexOffersTheSkillAndCanRunWhyInItsSandbox(t *testing.T) {
	s := oneCommand
	s.script = scripted.Script{
		"root":  {shell},
		"asker": {scripted.Do(scripted.Shell("otelcol-codex why --json --since 1h"))},
	}
	forEachCase(t, s, map[string]func(*testing.T, *user){"read-only": func(t *testing.T, u *user) {
		t.Helper()
		skill := os.DirFS(filepath.Join(checkout.Root(), "skills"))
		require.NoError(t, os.CopyFS(u.path(".agents/skills"), skill))
		u.expect(0, "codex exec '"+scripted.Prompt("root")+"'")
		u.expect(0, "codex exec --sandbox read-only '"+scripted.Prompt("asker")+"'")

		u.expect(0, `grep -rq explain-codex-cost/SKILL.md "$CODEX_HOME/sessions"`)
		assert.NoFileExists(t, u.path(".local/state/otelcol-codex/history.db"), "the sandbox lets nothing be written")
		assert.Regexp(t, `(?s)exit 0.*"start": 0\.\d+`, u.expect(0, "otelcol-codex show /root --all"))
	}})
}
