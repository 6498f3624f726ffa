//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// recorder keeps OTLP/JSON requests as Codex sent them. Decoding them would
// lose what makes them real, like the order and repetition of keys.
type recorder struct {
	start time.Time

	mu       sync.Mutex
	lines    bytes.Buffer
	arrivals []float64
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil || json.Compact(&r.lines, body) != nil {
		http.Error(w, "not a whole JSON document", http.StatusBadRequest)
		return
	}
	r.lines.WriteByte('\n')
	r.arrivals = append(r.arrivals, float64(time.Since(r.start).Milliseconds())/1000)
}

// record plays a scenario and writes its capture to a new folder.
func record(t *testing.T, codex release, name, dir string) capture.Truth {
	t.Helper()
	s := scenarios[name]
	u := newUser(t, codex, s)
	recorded := &recorder{start: time.Now()}
	server := httptest.NewServer(recorded)
	u.exportTo(server.URL, "json")
	// One append for each payload, so that hooks that run at once do not mix.
	u.write("record-hook", `printf '%s\n' "$(cat)" >>"$HOME/hooks.jsonl"`)
	u.installHooks("sh " + u.path("record-hook"))
	u.play()
	server.Close()

	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(dir, 0o755))
	var packed bytes.Buffer
	packer, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	require.NoError(t, err)
	_, err = io.WriteString(packer, u.anonymous(recorded.lines.String()))
	require.NoError(t, errors.Join(err, packer.Close()))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "otlp.jsonl.gz"), packed.Bytes(), 0o644))
	if _, err = os.Stat(u.path("hooks.jsonl")); !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "hooks.jsonl"), []byte(u.anonymous(u.read("hooks.jsonl"))), 0o644))
	}

	truth := u.truth()
	truth.ArrivalSeconds = recorded.arrivals
	writeTruth(t, dir, name, truth)
	written, err := capture.Read(dir)
	require.NoError(t, err)
	addSpawnSpans(t, &truth, written.Requests, s.onlySignal != "traces")
	writeTruth(t, dir, name, truth)
	return truth
}

// truth is the model's, with the scopes that complete telemetry proves.
func (u *user) truth() capture.Truth {
	truth := u.model.Truth()
	truth.About, truth.Codex, truth.Outcomes = u.scenario.about, u.codex.version, u.scenario.outcomes
	scriptedAgents := 0
	for i := range truth.Agents {
		agent := &truth.Agents[i]
		title := strings.HasPrefix(agent.Label, scripted.InternalPrefix) && agent.ID == agent.Session && u.scenario.script != nil
		switch {
		case agent.Parent != "":
			agent.Scope = "spawn"
		case strings.HasPrefix(agent.Label, scripted.InternalPrefix) && !title:
			agent.Scope = "internal"
		default:
			agent.Scope = "root"
		}
		if !title {
			scriptedAgents++
		}
	}
	require.Equal(u.t, u.scenario.agents, scriptedAgents, "Codex did not follow the script: %+v", truth)
	return truth
}

func writeTruth(t *testing.T, dir, name string, truth capture.Truth) {
	t.Helper()
	text, err := json.MarshalIndent(struct {
		Scenario        string              `json:"scenario"`
		Model           string              `json:"model"`
		ExternalParents map[string][]string `json:"external_parents,omitempty"`
		capture.Truth
	}{name, scenarios[name].modelName(), scenarios[name].externalParents, truth}, "", " ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "truth.json"), append(text, '\n'), 0o644))
}

var hostName = regexp.MustCompile(`("host\.name","value":\{"stringValue":)"[^"]*"`)

// anonymous takes this machine's paths and name out of a recording, and fails if one is left.
func (u *user) anonymous(text string) string {
	install, _, _ := strings.Cut(u.codex.path, "/node_modules/")
	realInstall, err := filepath.EvalSymlinks(install)
	require.NoError(u.t, err)
	text = strings.NewReplacer(u.home, "/home/user", realInstall, "/opt/codex", install, "/opt/codex").Replace(text)
	text = hostName.ReplaceAllString(text, `$1"vm"`)

	host, err := os.Hostname()
	require.NoError(u.t, err)
	for _, name := range []string{filepath.Base(u.home), collectortest.Root(), host} {
		// A short one, like /src or localhost, may as well be a word of Codex's own.
		if at := strings.Index(text, name); at >= 0 && len(name) > len("localhost") {
			require.FailNow(u.t, "the recording names this machine", text[max(0, at-100):min(len(text), at+100)])
		}
	}
	return text
}

// toolResult is a codex.tool_result, as a log or as a span's event.
type toolResult struct {
	attributes pcommon.Map
	trace      pcommon.TraceID
	span       pcommon.SpanID
}

func (r toolResult) get(key string) string { return collectortest.Text(r.attributes, key) }

func toolResults(requests []capture.Request, fromLogs bool) (results []toolResult) {
	add := func(result toolResult) {
		if result.get("event.name") == "codex.tool_result" {
			results = append(results, result)
		}
	}
	for _, request := range requests {
		for log := range collectortest.LogRecords(request.Logs) {
			add(toolResult{log.Attributes(), log.TraceID(), log.SpanID()})
		}
		for span := range collectortest.Spans(request.Traces) {
			for _, event := range span.Events().All() {
				if !fromLogs {
					add(toolResult{event.Attributes(), span.TraceID(), span.SpanID()})
				}
			}
		}
	}
	return results
}

// addSpawnSpans completes the truth with what only telemetry can say. It finds
// a spawn by the label in its content, which no linker reads.
func addSpawnSpans(t *testing.T, truth *capture.Truth, requests []capture.Request, hasLogs bool) {
	t.Helper()
	results := toolResults(requests, hasLogs)
	for i := range truth.Agents {
		child := &truth.Agents[i]
		if child.Parent == "" {
			continue
		}
		var found, namesItself bool
		for _, result := range results {
			namesItself = namesItself || (result.get("conversation.id") == child.ID && result.get("agent_name") != "")
			isTheCall := strings.Contains(result.get("arguments"), scripted.Marker(child.Label))
			if !hasLogs {
				isTheCall = result.get("call_id") == child.SpawnCall
			}
			if isTheCall && result.get("conversation.id") == child.Parent && strings.Contains(result.get("tool_name"), "spawn_agent") {
				require.Contains(t, []string{"", result.get("call_id")}, child.SpawnCall)
				found, child.SpawnCall = true, result.get("call_id")
				if !result.span.IsEmpty() {
					child.SpawnSpan = []string{result.trace.String(), result.span.String()}
				}
			}
		}
		require.True(t, found, "Codex exported no result of the spawn of %s", child.Label)
		if child.SpawnSpan == nil && truth.Dialect == string(scripted.V2) && !namesItself {
			child.Scope = "parent"
		}
	}
}
