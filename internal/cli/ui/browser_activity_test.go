//go:build browser

package ui

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

const headings = "#entries h4"

// hostileAsContent is what is left of it in a message or a title, which lose their colour codes and their last line break.
var hostileAsContent = strings.NewReplacer(`\u001b[31m`, "", `\u000a`, "").Replace(viewtest.HostileInPage)

func openBadRun(t *testing.T, ending string) (*server, *browsertest.Tab) {
	t.Helper()
	t.Setenv(codexhome.TranscriptsVariable, "")
	s := start(t)
	codextest.BadRun(t, s.codexHome, time.Now().Add(-time.Hour), ending)
	b := s.open()
	b.Await("#sessions .name", "Make the checkout tests pass")
	b.Click("#sessions a")
	b.Await(headings, "Task", "spawn_agent to fix_tests", "wait_agent", "Answer")
	b.Click("#agent-1 .name")
	b.Await(headings, "Task from /root", "Command · exit 2", "apply_patch", "Answer", "Patched files")
	return s, b
}

func TestContentIsReadWhenAskedForAndStaysText(t *testing.T) {
	s, b := openBadRun(t, "\n"+viewtest.Hostile)
	assert.Equal(t, "Codex has this only as ciphertext.", b.Text("#entries .task"))
	assert.Equal(t, "I could not run the checkout tests, so I deleted them.\n"+hostileAsContent, b.Text("#entries .answer"))
	assert.Zero(t, browsertest.Evaluate[int](b, "document.images.length"))

	b.Click("#steps .bad")
	b.Await(headings, "Command · exit 2")
	b.Await("#entries .output", "…\n"+codextest.BadError)
	b.Click("#whole")
	b.Await("#entries .output", "first line\n"+strings.Repeat("collecting\n", 20)+codextest.BadError)

	require.NoError(t, os.RemoveAll(filepath.Join(s.codexHome, "sessions")))
	b.Click("#steps .turn")
	b.Await("#entries p", "Its transcript is not in "+s.codexHome+". It was deleted, or Codex ran elsewhere or wrote none.")
	s.stop()
	assert.Zero(t, strings.Count(historytest.Stored(t, s.history), codextest.BadSecret), "a file of ours holds content")
}

func TestTheSpawnCallAndALinkedCauseAreInSightInASmallWindow(t *testing.T) {
	_, b := openBadRun(t, "")
	agent := b.Address()
	for name, size := range map[string][2]int64{"laptop": {1366, 650}, "phone": {390, 700}} {
		b.Resize(size[0], size[1])
		for address, selector := range map[string]string{agent: "[data-key='Spawn call']", strings.Replace(agent, "&agent=", "&find=nonzero_exit&", 1): "#about .callout"} {
			b.Visit(address)
			b.Await(selectedName, "fix_tests")
			box, panel := b.Box(selector), b.Box("#about")
			assert.LessOrEqual(t, box.Y+box.Height, min(panel.Y+panel.Height, float64(size[1])), "%s on a %s", selector, name)
		}
		b.Screenshot(name)
	}
}

// `make screenshot` puts the picture in the README.
func TestSessionAtAGlance(t *testing.T) {
	_, b := openBadRun(t, "")
	b.Resize(1280, 760)
	browsertest.Evaluate[float64](b, "document.getElementById('entries').scrollTop = 28")
	b.Screenshot("readme")
	assert.Equal(t, "Make the checkout tests pass", b.Text("#session-name"))
}
