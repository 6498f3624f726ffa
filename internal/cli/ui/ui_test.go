package ui

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// server is a running `ui` with a history and a Codex folder of its own.
type server struct {
	t                  *testing.T
	address            *url.URL
	history, codexHome string
	stop               func()
	runs               int
}

func start(t *testing.T, flags ...string) *server {
	t.Helper()
	home := local.Home(t.TempDir())
	s := &server{t: t, history: home.History(), codexHome: t.TempDir()}
	t.Setenv(local.HomeVariable, string(home))
	t.Setenv("CODEX_HOME", s.codexHome)

	ctx, cancel := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	command := Command()
	command.SetArgs(append([]string{}, flags...))
	command.SetOut(stdout)
	command.SetErr(io.Discard)
	done := make(chan struct{})
	go func() {
		defer close(done)
		err := command.ExecuteContext(ctx)
		assert.NoError(t, err)
		stdout.CloseWithError(err)
	}()
	s.stop = func() { cancel(); <-done }
	t.Cleanup(s.stop)

	line, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	s.address, err = url.Parse(strings.TrimSpace(line))
	require.NoError(t, err)
	return s
}

// newRun returns a run of a capture, with IDs of its own, that began a while ago.
func (s *server) newRun(name, project string, ago time.Duration) capture.Capture {
	s.runs++
	return historytest.Rerun(historytest.Reduced(capture.Load(s.t, "0.177.4/"+name)), s.runs, time.Now().Add(-ago), project)
}

// record adds a whole run to the history, and returns its session's ID.
func (s *server) record(name, project string, ago time.Duration) string {
	run := s.newRun(name, project, ago)
	historytest.Record(s.t, s.history, run.Requests...)
	return run.Truth.Agents[0].Session
}

func (s *server) setTitle(session, title string) {
	line, err := json.Marshal(map[string]string{"id": session, "thread_name": title})
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(filepath.Join(s.codexHome, "session_index.jsonl"), line, 0o600))
}

func (s *server) request(method, host, path string) (status int, body string) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address.Host+path, nil)
	require.NoError(s.t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.NoError(s.t, response.Body.Close())
	return response.StatusCode, string(text)
}

func get[T any](s *server, path string) (value T) {
	status, body := s.request(http.MethodGet, s.address.Host, s.address.Path+path)
	require.Equal(s.t, http.StatusOK, status, body)
	require.NoError(s.t, json.Unmarshal([]byte(body), &value))
	return value
}

func TestOnlyTheSecretAddressOnTheLoopbackIsServed(t *testing.T) {
	s := start(t)
	session := s.record("service-nested-v2", "shop", time.Hour)
	own, secret := s.address.Host, s.address.Path
	assert.Equal(t, "127.0.0.1", s.address.Hostname())
	assert.Regexp(t, `^/[A-Z2-7]{26}/$`, secret)
	assert.NotEqual(t, secret, start(t).address.Path, "each start has its own")

	for _, path := range []string{
		"", "state", "list?question={}", "parts?question={}", "search?text=a", "session?key=" + session,
		"conversation?key=" + session + "&agent=" + session, "content?key=" + session + "&agent=" + session + "&item=none",
	} {
		for _, test := range []struct {
			name, method, host, prefix string
			want                       int
		}{
			{"as printed", http.MethodGet, own, secret, http.StatusOK},
			{"through a tunnel", http.MethodGet, "localhost:8080", secret, http.StatusOK},
			{"no secret", http.MethodGet, own, "/", http.StatusForbidden},
			{"part of the secret", http.MethodGet, own, secret[:10] + "/", http.StatusForbidden},
			{"more than the secret", http.MethodGet, own, strings.TrimSuffix(secret, "/") + "A/", http.StatusForbidden},
			{"another host", http.MethodGet, "example.test:" + s.address.Port(), secret, http.StatusForbidden},
			{"a host that starts alike", http.MethodGet, "localhost.example.test", secret, http.StatusForbidden},
			{"a write", http.MethodPost, own, secret, http.StatusMethodNotAllowed},
		} {
			status, body := s.request(test.method, test.host, test.prefix+path)
			assert.Equal(t, test.want, status, "%s: %s", test.name, path)
			if test.want != http.StatusOK {
				assert.NotContains(t, body, session)
				assert.NotContains(t, body, strings.Trim(secret, "/"))
			}
		}
	}
	_, body := s.request(http.MethodGet, own, strings.TrimSuffix(secret, "/"))
	assert.Contains(t, body, "<title>Codex agents</title>", "the address works without its last slash")
}

func TestTakenPortSaysWhatToDo(t *testing.T) {
	command := Command()
	command.SetArgs([]string{"--port", start(t).address.Port()})
	command.SetErr(io.Discard)
	assert.ErrorContains(t, command.ExecuteContext(t.Context()), "give another --port")
}

// list asks as the page does, for ten rows unless the question says.
func (s *server) list(question page.Question) page.Listing {
	question.Rows = cmp.Or(question.Rows, 10)
	text, err := json.Marshal(question)
	require.NoError(s.t, err)
	return get[page.Listing](s, "list?question="+url.QueryEscape(string(text)))
}

func keysOf(listing page.Listing) (keys []string) {
	for _, session := range listing.Sessions {
		keys = append(keys, session.Key)
	}
	return keys
}

func spent(listing page.Listing) (usd float64) {
	for _, row := range listing.Spend {
		usd += row.Cost.USD
	}
	return usd
}

func TestTheStateChangesOnlyWithWhatThePageShows(t *testing.T) {
	s := start(t)
	assert.True(t, s.list(page.Question{}).IsEmpty)
	open := s.record("service-nested-v2", "shop", time.Hour)
	first := get[page.State](s, "state?session="+open)
	assert.Positive(t, first.SessionVersion)
	assert.Equal(t, first, get[page.State](s, "state?session="+open))

	s.record("service-approvals-v2", "blog", 90*24*time.Hour)
	next := get[page.State](s, "state?session="+open)
	assert.Greater(t, next.Version, first.Version)
	assert.Equal(t, first.SessionVersion, next.SessionVersion)
}

func TestAListHasOnlyItsFirstRowsAndTheFiguresOfAll(t *testing.T) {
	s := start(t)
	const day = 24 * time.Hour
	latest := s.record("service-nested-v2", "shop", 2*day)
	failed := s.record("service-errors-v2", "blog", 4*day)
	old := s.record("service-nested-v2", "attic", 90*day)
	all := s.list(page.Question{})
	require.Equal(t, []string{latest, failed, old}, keysOf(all))

	first := s.list(page.Question{Rows: 1})
	assert.Equal(t, []string{latest}, keysOf(first))
	assert.Equal(t, 3, first.Own)
	assert.InDelta(t, all.Sessions[0].Cost.USD+all.Sessions[1].Cost.USD+all.Sessions[2].Cost.USD, spent(first), 1e-9)

	month := s.list(page.Question{Since: "30d", ByProject: true})
	assert.Equal(t, []string{latest, failed}, keysOf(month))
	assert.Equal(t, 1, month.Elsewhere)
	assert.Equal(t, "blog", month.Spend[0].Name)
	assert.InDelta(t, spent(all)-all.Sessions[2].Cost.USD, spent(month), 1e-9)

	assert.Equal(t, []string{failed}, keysOf(s.list(page.Question{Problems: true, Words: []string{"HTTP", "blog"}})))
	assert.Equal(t, []string{old}, keysOf(s.list(page.Question{Words: []string{old}})))
	assert.Equal(t, []string{failed, old}, keysOf(s.list(page.Question{Except: latest})))
	assert.Empty(t, s.list(page.Question{Rows: -1}).Sessions)
	status, body := s.request(http.MethodGet, s.address.Host, s.address.Path+"list?question=all")
	assert.Equal(t, http.StatusBadRequest, status, body)
}

func TestAProjectThatGetsAnotherNameHasItInEverySession(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	s := start(t)
	names := func() (names []string) {
		get[page.State](s, "state")
		for _, row := range s.list(page.Question{ByProject: true}).Spend {
			names = append(names, row.Name)
		}
		return names
	}
	await := func(want ...string) {
		for deadline := time.Now().Add(time.Minute); !slices.Equal(want, names()) && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		require.Equal(t, want, names())
	}
	folders := t.TempDir()
	api := func(owner string) string {
		folder := filepath.Join(folders, owner, "api")
		require.NoError(t, os.MkdirAll(folder, 0o700))
		return filepath.ToSlash(folder)
	}
	const turnContext = `"turn_context","payload":{`
	moved := codextest.Session{Root: "moved", Start: time.Date(2026, 5, 5, 12, 0, 0, 0, time.Local), TurnCalls: 1}
	moved.Append(t, s.codexHome, moved.Lines(0, 1)+strings.ReplaceAll(moved.Lines(1, 2), turnContext, turnContext+`"cwd":"`+api("one")+`",`))
	await("api", "shop")

	other := codextest.Session{Root: "other", Start: moved.Start, TurnCalls: 1}
	other.Append(t, s.codexHome, strings.ReplaceAll(other.Lines(0, 1), "/nowhere/shop", api("two")))
	await("one/api", "shop", "two/api")
}

// The list comes from the history's index and a session from its records.
func TestListAndSessionAgree(t *testing.T) {
	s := start(t)
	for _, name := range []string{"service-errors-v2", "service-auto-review-v2", "service-memories-v2", "service-approvals-v2"} {
		s.setTitle(s.record(name, "shop", time.Hour), "Fix the checkout")
	}
	var titles string
	for _, listed := range s.list(page.Question{}).Sessions {
		opened := get[page.Session](s, "session?key="+listed.Key).Summary
		assert.InDelta(t, listed.Cost.USD, opened.Cost.USD, 1e-9)
		opened.Cost.USD = listed.Cost.USD
		assert.Equal(t, listed.Summary, opened)
		titles += listed.Title
	}
	assert.Equal(t, "Fix the checkout", titles)
	assert.Nil(t, get[*page.Session](s, "session?key=absent"))
}

func TestFindGivesEachTitleToItsOwnSession(t *testing.T) {
	s := start(t)
	var sessions []string
	for range 5 {
		sessions = append(sessions, s.record("service-nested-v2", "shop", time.Hour))
	}
	for _, session := range sessions {
		s.setTitle(session, "Fix the checkout")
		found := s.list(page.Question{Words: []string{"checkout"}}).Sessions
		require.Len(t, found, 1)
		assert.Equal(t, session, found[0].Key)
	}
}

func TestALongSessionIsListedAndFoundAsItGrowsAndHasOnlyItsLatestSteps(t *testing.T) {
	const past = 3500
	s := start(t)
	recorder, err := history.StartRecorder(t.Context(), s.history, 0, zaptest.NewLogger(t))
	require.NoError(t, err)
	defer func() { require.NoError(t, recorder.Close(t.Context())) }()
	session := codextest.Session{Root: "root", Start: time.Now().Add(-past * time.Second), TurnCalls: 7}
	for n := 0; n < past; n += 100 {
		historytest.Add(recorder, codextest.Requests(session.Calls(n, n+100)...)...)
	}
	for n := past; n < past+3; n++ {
		historytest.Add(recorder, codextest.Requests(session.Call(n)...)...)
		listing := s.list(page.Question{Words: []string{fmt.Sprint("call ", n)}})
		require.Len(t, listing.Sessions, 1)
		assert.InDelta(t, float64(n+1)*codextest.CallUSD, listing.Sessions[0].Cost.USD, 1e-6)
	}
	shown := get[page.Session](s, "session?key=root")
	assert.Equal(t, past+3, shown.Summary.Cost.Priced)
	assert.Less(t, len(shown.Agents[0].Steps), past*3/2)
	assert.Contains(t, strings.Join(shown.Notes, " "), "counted and not shown")
}
