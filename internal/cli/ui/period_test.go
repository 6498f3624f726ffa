package ui

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func startWithTranscripts(t *testing.T) *server {
	t.Helper()
	t.Setenv(codexhome.TranscriptsVariable, "")
	return start(t)
}

// awaitCalls waits until the server has read so many model calls.
func (s *server) awaitCalls(calls int) {
	s.t.Helper()
	read := func() int {
		get[page.State](s, "state")
		return s.list(page.Question{}).Cost.Priced
	}
	for deadline := time.Now().Add(time.Minute); read() != calls && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	require.Equal(s.t, calls, read())
}

// inProject moves some turns to another folder.
func inProject(project, lines string) string {
	const context = `"turn_context","payload":{`
	return strings.ReplaceAll(lines, context, context+`"cwd":"/nowhere/`+project+`",`)
}

func TestAPeriodCanBeginAndEndWithinADay(t *testing.T) {
	s := startWithTranscripts(t)
	// It has a call each second, 60 before midnight and 40 after.
	run := codextest.Session{Root: "night", Start: time.Date(2026, 5, 5, 23, 59, 0, 0, time.Local), TurnCalls: 10}
	run.Append(t, s.codexHome, run.Lines(0, 100))
	s.awaitCalls(100)

	for _, test := range []struct {
		question page.Question
		calls    int
	}{
		{page.Question{Since: "2026-05-06"}, 40},
		{page.Question{Until: "2026-05-06"}, 60},
		{page.Question{Since: "2026-05-05T23:59:50"}, 50},
		{page.Question{Since: "2026-05-05T23:59:50", Until: "2026-05-06T00:00:05"}, 15},
		{page.Question{Since: "2026-05-05T23:59:10", Until: "2026-05-05T23:59:30"}, 20},
		{page.Question{Since: "2026-05-05T23:59:50", Day: "2026-05-05"}, 60},
		{page.Question{Since: "2026-01-01", Until: "2026-02-01", Day: "2026-05-06"}, 40},
		{page.Question{Since: "2026-05-06T00:01"}, 0},
	} {
		listing := s.list(test.question)
		assert.Equal(t, test.calls, listing.Cost.Priced, "%+v", test.question)
		assert.Equal(t, min(test.calls, 1), listing.Own, "%+v", test.question)
		assert.Equal(t, 1-listing.Own, listing.Elsewhere, "%+v", test.question)
	}

	status, body := s.request(http.MethodGet, s.address.Host, s.address.Path+"list?question="+url.QueryEscape(`{"since":"soon"}`))
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Contains(t, body, `"soon": use a time like plan, today`)
}

func TestASessionBelongsToEveryProjectThatItRanIn(t *testing.T) {
	s := startWithTranscripts(t)
	start := time.Date(2026, 5, 5, 12, 0, 0, 0, time.Local)
	moved := codextest.Session{Root: "moved", Start: start, TurnCalls: 1}
	moved.Append(t, s.codexHome, moved.Lines(0, 2)+inProject("blog", moved.Lines(2, 5)))
	stayed := codextest.Session{Root: "stayed", Start: start, TurnCalls: 1}
	stayed.Append(t, s.codexHome, stayed.Lines(0, 1))
	s.awaitCalls(6)

	inBlog := s.list(page.Question{Project: new("blog"), ByProject: true})
	require.Equal(t, []string{"moved"}, keysOf(inBlog))
	assert.Equal(t, []string{"shop", "blog"}, inBlog.Sessions[0].Projects)
	assert.Equal(t, 3, inBlog.Sessions[0].Cost.Priced)
	assert.Equal(t, 3, inBlog.Cost.Priced)
	assert.Len(t, inBlog.Spend, 2, "the legend still offers the other project")
	assert.Equal(t, []string{"moved"}, keysOf(s.list(page.Question{Words: []string{"blog"}})))
	assert.Empty(t, s.list(page.Question{Model: new("another")}).Sessions)
}

func TestThePartsOfAProjectAreOnlyItsOwnAlthoughAnotherNameEndsAlike(t *testing.T) {
	s := startWithTranscripts(t)
	for n, remote := range []string{"", "one/shop", "two/shop"} {
		run := codextest.Session{Root: fmt.Sprint("s", n), Start: time.Date(2026, 5, 5, 12, 0, 0, 0, time.Local), TurnCalls: 1}
		lines := run.Lines(0, 1+n)
		if remote != "" {
			lines = strings.Replace(lines, `"branch":"main"`, `"repository_url":"https://example.com/`+remote+`"`, 1)
			lines = strings.Replace(lines, "/nowhere/shop", "/nowhere/"+remote, 1)
		}
		run.Append(t, s.codexHome, lines)
	}
	s.awaitCalls(6)

	projects := s.list(page.Question{ByProject: true}).Spend
	require.Len(t, projects, 3)
	require.Equal(t, "shop", projects[1].Name)
	for _, project := range projects {
		usd := 0.0
		for _, part := range get[map[string]float64](s, "parts?question="+url.QueryEscape(`{"project":"`+project.Name+`"}`)) {
			usd += part
		}
		assert.InDelta(t, project.Cost.USD, usd, 1e-9, project.Name)
	}
}

func TestAShortWordIsNotLookedForInIDs(t *testing.T) {
	s := start(t)
	session := s.record("service-nested-v2", "shop", time.Hour)
	assert.Empty(t, s.list(page.Question{Words: []string{session[len(session)-6:]}}).Sessions)
	assert.Len(t, s.list(page.Question{Words: []string{session[len(session)-7:]}}).Sessions, 1)
}

func TestOnlyTheLatestSearchesAreKept(t *testing.T) {
	s := startWithTranscripts(t)
	for n := range maxSearches + 1 {
		get[bool](s, "search?text="+strings.Repeat("a", n+1))
	}
	assert.Nil(t, s.list(page.Question{Find: "a"}).Search)
	assert.NotNil(t, s.list(page.Question{Find: "aa"}).Search)
}
