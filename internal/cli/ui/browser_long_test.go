//go:build browser

package ui

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestALongSessionAtWorkEqualsUsageByProject(t *testing.T) {
	const inEach, turnCalls = 1050, 10
	for name, hasTelemetry := range map[string]bool{"transcripts alone": false, "with telemetry": true} {
		t.Run(name, func(t *testing.T) {
			s := startWithTranscripts(t)
			recorder, err := history.StartRecorder(t.Context(), s.history, 0, zaptest.NewLogger(t))
			require.NoError(t, err)
			defer func() { require.NoError(t, recorder.Close(t.Context())) }()
			run := codextest.Session{Root: "root", Start: time.Now().Add(-2 * inEach * time.Second), TurnCalls: turnCalls}
			work := func(project string, from, to int) {
				run.Append(t, s.codexHome, inProject(project, run.Lines(from, to)))
				for n := from; hasTelemetry && n < to; n += 100 {
					historytest.Add(recorder, codextest.Requests(run.Calls(n, min(to, n+100))...)...)
				}
			}
			work("shop", 0, inEach)
			b := s.open()
			b.Await(projects, "shop")
			b.Click("#splits a:last-child")

			agree := func(want ...string) {
				t.Helper()
				b.Await("#series li", want...)
				names, costs, total := usageSays(t, "project")
				require.Len(t, names, len(want))
				for i := range names {
					assert.Equal(t, want[i], names[i]+costs[i])
				}
				assert.Equal(t, total, b.Text("#list-figures dd"))
			}
			agree("shop$10.50")

			// Each step leaves a turn open.
			work("blog", inEach, 2*inEach-5)
			agree("shop$10.50", "blog$10.45")
			work("blog", 2*inEach-5, 2*inEach+1)
			agree("blog$10.51", "shop$10.50")
			b.Await("#sessions .when", "running")

			b.Press("/no-such-word", kb.Enter)
			b.Await("#list-notes p", "No session matches.")
			for _, call := range []int{5, 2 * inEach} {
				b.Visit(fmt.Sprintf(`%s#find="root+call+%d"`, s.address, call))
				b.Await("#sessions .cost", "$21.01")
			}
		})
	}
}

func TestShowMoreGoesPastTheRowsThatCameFirst(t *testing.T) {
	const sessions = 620
	s := startWithTranscripts(t)
	for n := range sessions {
		s.work(fmt.Sprint("s", n), "shop", noon(1).Add(-time.Duration(n)*time.Second), 0, 1)
	}
	b := s.open()
	b.Await("#more", fmt.Sprint("Show more of ", sessions))
	assert.Equal(t, "$6.20", b.Text("#list-figures dd"))
	for shown := 100; shown < sessions; shown += 100 {
		b.Await("#sessions a:last-child .name", fmt.Sprint("Session s", shown-1))
		b.Click("#more")
	}
	b.Await("#sessions a:last-child .name", fmt.Sprint("Session s", sessions-1))
	assert.Len(t, b.Texts("#sessions .name"), sessions)
	assert.Equal(t, "Session s599", b.Text("#sessions :focus .name"), "the focus outlasts the button")
}
