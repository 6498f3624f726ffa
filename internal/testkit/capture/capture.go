// Package capture loads recordings of real Codex runs for tests and benchmarks.
//
// A capture is a folder under testdata/captures with what Codex exported
// (otlp.jsonl.gz), its hook payloads (hooks.jsonl) and the true agent tree
// (truth.json), which comes from the scripted model and not from telemetry.
package capture

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// Truth is what really happened in a capture.
type Truth struct {
	About        string   `json:"about"`
	Codex        string   `json:"codex"`
	Dialect      string   `json:"dialect"`
	Agents       []Agent  `json:"agents"`
	FailedSpawns []string `json:"failed_spawns"`
	// Outcomes is by agent label, where the script decides it.
	Outcomes map[string]string `json:"outcomes,omitempty"`
	// TurnEnds is App Server's word on each turn, by turn ID. It and the next four are only in service captures.
	TurnEnds map[string]TurnEnd `json:"turn_ends,omitempty"`
	// Causes and TimedOutWaits are by agent label.
	Causes        map[string]string `json:"causes,omitempty"`
	TimedOutWaits map[string]int    `json:"timed_out_waits,omitempty"`
	// Decisions is by call ID.
	Decisions map[string]string `json:"decisions,omitempty"`
	// TurnCosts is what the service told Codex, in US dollars by turn ID.
	TurnCosts map[string]float64 `json:"turn_costs,omitempty"`
	// Parts is what each part of the cost truly was, and ToolOutputs what each output cost, by call ID. Only counted runs have them.
	Parts       map[string]float64 `json:"parts,omitempty"`
	ToolOutputs map[string]float64 `json:"tool_outputs,omitempty"`
	// ArrivalSeconds has one entry for each export request.
	ArrivalSeconds []float64 `json:"arrival_seconds"`
}

// Agent is one thread of a capture.
type Agent struct {
	Label     string `json:"label"`
	ID        string `json:"agent_id"`
	Session   string `json:"session_id"`
	Parent    string `json:"parent_agent_id"`
	SpawnCall string `json:"spawn_tool_use_id"`
	// SpawnSpan is the trace and span ID of the spawn's result, if it has any.
	SpawnSpan []string `json:"spawn_span"`
	// Scope is the most that the capture's IDs prove, or "internal" for a
	// thread that no spawn call made.
	Scope           string   `json:"scope"`
	Turns           []string `json:"turns"`
	InputTokens     int64    `json:"input_tokens"`
	CachedTokens    int64    `json:"cached_tokens"`
	OutputTokens    int64    `json:"output_tokens"`
	ReasoningTokens int64    `json:"reasoning_tokens"`
	// CacheWriteTokens, Calls and CostUSD are only in service captures. CostUSD is nil if a model has no price.
	CacheWriteTokens int64       `json:"cache_write_tokens,omitempty"`
	Calls            []ModelCall `json:"calls,omitempty"`
	CostUSD          *float64    `json:"cost_usd,omitempty"`
	// Outcome is only in homes, as is NotInHome, which names the fields that its transcripts lack.
	Outcome   string   `json:"outcome,omitempty"`
	NotInHome []string `json:"not_in_home,omitempty"`
	// Abandoned are the calls on which Codex hung up, and whose usage it never learned.
	Abandoned []ModelCall `json:"abandoned_calls,omitempty"`
}

// Cost is CostUSD or, for a model that the recorder's price list lacked, what ours gives for the true calls.
func (a Agent) Cost() (usd float64, priced bool) {
	if a.CostUSD != nil {
		return *a.CostUSD, true
	}
	for _, call := range a.Calls {
		cost, ok := price.Table{}.Cost(price.Call{
			Model:      call.Model,
			Tier:       call.Tier,
			Input:      call.InputTokens,
			Cached:     call.CachedTokens,
			CacheWrite: call.CacheWriteTokens,
			Output:     call.OutputTokens,
		})
		if !ok {
			return 0, false
		}
		usd += cost
	}
	return usd, true
}

// ModelCall is a request that the model answered.
type ModelCall struct {
	Model            string `json:"model"`
	Tier             string `json:"service_tier"`
	Effort           string `json:"effort"`
	InputTokens      int64  `json:"input_tokens"`
	CachedTokens     int64  `json:"cached_tokens"`
	CacheWriteTokens int64  `json:"cache_write_tokens"`
	OutputTokens     int64  `json:"output_tokens"`
}

// TurnEnd is how a turn ended.
type TurnEnd struct {
	Agent   string `json:"agent_id"`
	Outcome string `json:"outcome"`
}

// Agent returns the agent with the label, or the zero Agent.
func (t Truth) Agent(label string) Agent {
	for _, agent := range t.Agents {
		if agent.Label == label {
			return agent
		}
	}
	return Agent{}
}

// Request is one export. One of its two signals is empty.
type Request struct {
	Logs   plog.Logs
	Traces ptrace.Traces
}

// IsLogs tells which signal the request carries.
func (r Request) IsLogs() bool { return r.Logs.ResourceLogs().Len() > 0 }

// Capture is one recorded run.
type Capture struct {
	Truth Truth
	// Requests are in order of arrival.
	Requests []Request
	// Hooks has one log record for each hook payload, content included.
	Hooks plog.Logs
}

// Dir returns the folder of a capture named like "0.177.4/nested-v2".
func Dir(name string) string {
	return filepath.Join(checkout.Root(), "testdata", "captures", name)
}

// Names lists every capture but those of ServiceNames.
func Names(tb testing.TB) []string {
	tb.Helper()
	return slices.DeleteFunc(glob(tb, "*/*"), func(name string) bool { return strings.Contains(name, "/service-") })
}

// ServiceNames lists the captures whose model streams and fails as OpenAI's service does.
func ServiceNames(tb testing.TB) []string {
	tb.Helper()
	return glob(tb, "*/service-*")
}

func glob(tb testing.TB, pattern string) []string {
	tb.Helper()
	names, err := fs.Glob(os.DirFS(Dir("")), pattern)
	require.NoError(tb, err)
	require.NotEmpty(tb, names)
	return names
}

// Load returns a fresh copy of the named capture.
func Load(tb testing.TB, name string) Capture {
	tb.Helper()
	loaded, err := Read(Dir(name))
	require.NoError(tb, err)
	return loaded
}

// Case returns the requests of a recording in testdata/cases, which has no truth of its own.
func Case(tb testing.TB, name string) []Request {
	tb.Helper()
	requests, err := readRequests(CasePath(name))
	require.NoError(tb, err)
	return requests
}

// CasePath returns the file of such a recording.
func CasePath(name string) string {
	return filepath.Join(checkout.Root(), "testdata", "cases", name+".jsonl.gz")
}

// Read reads the capture in a folder.
func Read(dir string) (Capture, error) {
	var c Capture
	truth, err := os.ReadFile(filepath.Join(dir, "truth.json"))
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(truth, &c.Truth); err != nil {
		return c, err
	}
	c.Requests, err = readRequests(filepath.Join(dir, "otlp.jsonl.gz"))
	if err != nil {
		return c, err
	}
	c.Hooks, err = readHooks(filepath.Join(dir, "hooks.jsonl"))
	return c, err
}

func readRequests(path string) ([]Request, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(unpacker)
	if err != nil {
		return nil, err
	}
	var requests []Request
	for line := range bytes.Lines(text) {
		request := Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
		if bytes.HasPrefix(line, []byte(`{"resourceLogs"`)) {
			request.Logs, err = new(plog.JSONUnmarshaler).UnmarshalLogs(line)
		} else {
			request.Traces, err = new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		}
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func readHooks(path string) (plog.Logs, error) {
	logs := plog.NewLogs()
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return logs, err
	}
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for line := range bytes.Lines(text) {
		if err := codex.HookAttributes(line, codex.WithContent, records.AppendEmpty().Attributes()); err != nil {
			return logs, err
		}
	}
	return logs, nil
}
