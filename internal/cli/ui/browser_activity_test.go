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

const (
	itemNames    = ".item-line:not(.model) .name"
	selectedLine = ".line[aria-current=true]"
)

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
	b.Await(itemNames, "Task", "spawn_agent fix_tests", "wait_agent", "Answer")
	b.Click("#agent-1 .name")
	b.Await(itemNames, "Task from /root", "pytest tests/test_checkout.py", "apply_patch test_checkout.py", "Answer")
	return s, b
}

func TestContentIsReadWhenAskedForAndStaysText(t *testing.T) {
	s, b := openBadRun(t, "\n"+viewtest.Hostile)
	assert.Equal(t, "Codex has this only as ciphertext.", b.Text("pre.task"))
	assert.Equal(t, "I could not run the checkout tests, so I deleted them.\n"+hostileAsContent, b.Text("pre.answer"))
	assert.Zero(t, browsertest.Evaluate[int](b, "document.images.length"))
	b.Click("#agent-name")
	assert.Equal(t, "delete tests/test_checkout.py", b.Text("#agent-facts pre"))

	b.Click(".item-line.bad")
	b.Await("pre.output", "first line\n"+strings.Repeat("collecting\n", 20)+codextest.BadError)
	assert.Equal(t, "exit code 2", b.Text(selectedLine+" .note"))

	require.NoError(t, os.RemoveAll(filepath.Join(s.codexHome, "sessions")))
	b.Click(".item-line.tool:not(.bad)")
	b.Await(".content p", "Its transcript is not in "+s.codexHome+". It was deleted, or Codex ran elsewhere or wrote none.")
	s.stop()
	assert.Zero(t, strings.Count(historytest.Stored(t, s.history), codextest.BadSecret), "a file of ours holds content")
}

func TestALongMessageOpensWholeAndCanBeLinkedTo(t *testing.T) {
	ending := strings.Repeat("\nand so on", 40) + "\nThe end."
	_, b := openBadRun(t, ending)
	assert.True(t, strings.HasSuffix(b.Text("pre.answer"), "and so on …"))
	b.Click(".item-line .all")
	b.Await("pre.answer", "I could not run the checkout tests, so I deleted them."+ending)
	b.Reload()
	b.Await("pre.answer", "I could not run the checkout tests, so I deleted them."+ending)
}

func TestALineOfAnyLengthIsPagedWithNothingLost(t *testing.T) {
	line := " " + strings.Repeat("😀", 70_000)
	_, b := openBadRun(t, line)
	b.Click(".item-line .all")
	b.Await(".pager span", "Lines 1–1 of 1")
	read := b.Text("pre.answer")
	for range 2 {
		b.Click(".pager [name=Next]")
		read += b.Text("pre.answer")
	}
	assert.Equal(t, "I could not run the checkout tests, so I deleted them."+line, read)
}

func TestTheSpawnCallAndALinkedStepAreInSightInASmallWindow(t *testing.T) {
	_, b := openBadRun(t, "")
	agent := b.Address()
	b.Click(".item-line.bad")
	step := b.Address()
	for name, size := range map[string][2]int64{"laptop": {1366, 650}, "phone": {390, 700}} {
		b.Resize(size[0], size[1])
		b.Visit(agent)
		b.Await(selectedName, "fix_tests")
		assert.True(t, b.IsInSight(selectedName), name)
		assert.True(t, b.IsInSight("[data-key='Spawn call'] button"), name)

		b.Visit(step)
		b.Await("pre.command", "pytest tests/test_checkout.py")
		assert.True(t, b.IsInSight(selectedLine), name)
		assert.True(t, b.IsInSight("pre.command"), name)
		b.Screenshot(name)
	}
}
