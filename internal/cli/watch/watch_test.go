package watch

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// newRun returns the nth run of root → a → a1 and b, which began a while ago.
func newRun(t *testing.T, n int, ago time.Duration) capture.Capture {
	t.Helper()
	return historytest.Rerun(historytest.Reduced(capture.Load(t, "0.177.4/service-nested-v2")), n, time.Now().Add(-ago), "shop")
}

// halfRecorded returns a history in which a run has not yet made a1, and the rest of that run.
func halfRecorded(t *testing.T) (path string, rest []capture.Request) {
	t.Helper()
	t.Setenv("CODEX_HOME", t.TempDir())
	path = filepath.Join(t.TempDir(), "history.db")
	run := newRun(t, 1, 10*time.Second)
	before, rest := historytest.Split(run, run.Truth.Agent("a1"))
	historytest.Record(t, path, before...)
	return path, rest
}

// watching runs the command until it ends or the test does.
func watching(t *testing.T, path string, stdin io.Reader, stdout io.Writer) (done <-chan struct{}) {
	t.Helper()
	store := historytest.Open(t, path)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		assert.NoError(t, Run(ctx, store.Follow(history.FollowOptions{Prices: listPrices}), activity.NewTitles(nil), func(*agenttree.Tree) {}, stdin, stdout))
	}()
	t.Cleanup(func() { cancel(); <-ended })
	return ended
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, pattern string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Regexp(t, pattern, o.String()) }, time.Minute, 20*time.Millisecond)
}

func TestPipeGetsAPlainLineForEachChange(t *testing.T) {
	path, rest := halfRecorded(t)
	var out output
	watching(t, path, nil, &out)
	out.await(t, `/root/b  running, `)
	assert.NotContains(t, out.String(), "a1")

	historytest.Record(t, path, rest...)
	out.await(t, `(?m)^\S+  \w{8}  /root/a/a1  completed  \$0\.\d\d  \(session \$0\.\d\d\)$`)
	assert.NotContains(t, out.String(), "\x1b")
}

func TestLinesAreNotRepeatedAndNamesStayText(t *testing.T) {
	var out bytes.Buffer
	log := newLineLog(&out)
	for range 2 {
		require.NoError(t, log.show(view.Moment{Sessions: viewtest.HostileTree().Sessions, Now: time.Now()}))
	}
	assert.Equal(t, 3, strings.Count(out.String(), "\n"))
	assert.NotContains(t, out.String(), "\x1b")
}

func listPrices() (price.Table, int) { return price.Table{}, 0 }
