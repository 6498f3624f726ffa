package agentspan

import (
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// These types, and the tagged types that they use, are version 5 of the stored format, in CBOR. The tags are the stored
// names, and never change. testdata/stored-v5.json has a sample in which every field is set.

// The errors are ignored, since only invalid options cause one.
var (
	encoder, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode()
	decoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// storedRecord has exactly one field set.
type storedRecord struct {
	Agent      *storedAgent      `json:"agent,omitzero"`
	Turn       *storedTurn       `json:"turn,omitzero"`
	Prompt     *storedPrompt     `json:"prompt,omitzero"`
	Chat       *storedChat       `json:"chat,omitzero"`
	Call       *storedCall       `json:"call,omitzero"`
	Nodes      *storedNodes      `json:"nodes,omitzero"`
	Tombstones *storedTombstones `json:"tombstones,omitzero"`
	Seed       *storedSeed       `json:"seed,omitzero"`
	Forgotten  *storedForgotten  `json:"forgotten,omitzero"`
	Watermark  countedUntil      `json:"horizon,omitzero"`
}

type storedAgent struct {
	Lineage      stamp.Emitter   `json:"lineage"`
	Traits       event.Traits    `json:"traits,omitzero"`
	Sources      event.Source    `json:"sources,omitzero"`
	Launch       *storedLaunch   `json:"launch,omitzero"`
	HookLaunch   event.Launch    `json:"hook_launch,omitzero"`
	SharedServer bool            `json:"shared_server,omitzero"`
	Unsampled    bool            `json:"unsampled,omitzero"`
	StartedUnder lineage.Span    `json:"started_under,omitzero"`
	Serves       lineage.AgentID `json:"serves,omitzero"`
	// LastSeen is rounded down to lastSeenPrecision.
	LastSeen time.Time `json:"heard"`

	Attempts       []storedAttempt  `json:"attempts,omitempty"`
	Decisions      []storedDecision `json:"decisions,omitempty"`
	Idles          []storedIdle     `json:"idles,omitempty"`
	UnmatchedLogs  storedUnmatched  `json:"unmatched_logs,omitzero"`
	UnmatchedSpans storedUnmatched  `json:"unmatched_spans,omitzero"`
	Credit         event.Tokens     `json:"summed,omitzero"`
	Tier           string           `json:"tier,omitzero"`
	SpannedUsage   event.Interval   `json:"spanned_usage,omitzero"`
}

type storedLaunch struct {
	Resource   []byte       `json:"resource,omitempty"`
	Launch     event.Launch `json:"launch,omitzero"`
	Hook       event.Launch `json:"hook,omitzero"`
	Embedded   bool         `json:"embedded,omitzero"`
	Unattended bool         `json:"unattended,omitzero"`
}

type storedAttempt struct {
	event.Interval
	event.Logged
	Model  string      `json:"model,omitzero"`
	Cause  event.Cause `json:"cause,omitzero"`
	Kind   attemptKind `json:"kind"`
	Billed bool        `json:"billed,omitzero"`
}

type storedDecision struct {
	Call    lineage.CallID `json:"call"`
	At      event.Time     `json:"at"`
	Verdict event.Verdict  `json:"verdict"`
	By      event.Decider  `json:"by"`
}

type storedIdle struct {
	At      event.Time    `json:"at"`
	Outcome event.Outcome `json:"outcome,omitzero"`
}

type storedUnmatched struct {
	Calls []storedModelCall `json:"calls,omitempty"`
	Until event.Time        `json:"until,omitzero"`
}

type storedModelCall struct {
	event.Interval
	Input  int64 `json:"input"`
	Output int64 `json:"output"`
}

type storedTurn struct {
	ID    lineage.SpanID  `json:"id"`
	Name  event.TurnID    `json:"name,omitzero"`
	Agent lineage.AgentID `json:"agent,omitzero"`
	Kind  event.TurnKind  `json:"kind,omitzero"`
	State turnState       `json:"state"`
	event.Interval
	Trace       lineage.TraceID    `json:"trace,omitzero"`
	Models      []string           `json:"models,omitempty"`
	Launch      *storedLaunch      `json:"launch,omitzero"`
	Destination *storedDestination `json:"to,omitzero"`
	HangsFrom   lineage.SpanID     `json:"from,omitzero"`
	Parent      lineage.SpanID     `json:"parent,omitzero"`
	Outcome     event.Outcome      `json:"outcome,omitzero"`
	Sum         *event.Tokens      `json:"sum,omitzero"`
	Spent       event.Tokens       `json:"spent,omitzero"`
	Spanned     event.Tokens       `json:"spanned,omitzero"`
	Summed      bool               `json:"summed,omitzero"`

	Opened     bool             `json:"opened,omitzero"`
	SpanID     lineage.SpanID   `json:"span_id,omitzero"`
	TraceState event.TraceState `json:"trace_state,omitzero"`

	// The rest is for a turn that has not been emitted.
	Content     event.Content  `json:"content,omitzero"`
	Claim       claim          `json:"claim,omitzero"`
	CodexParent lineage.SpanID `json:"above,omitzero"`
	SentIn      lineage.Span   `json:"sent_in,omitzero"`
	Request     *storedRequest `json:"request,omitzero"`
	Initial     bool           `json:"initial,omitzero"`
	Loop        lineage.Span   `json:"loop,omitzero"`
	Progress    storedProgress `json:"progress,omitzero"`
}

type storedDestination struct {
	Trace   lineage.TraceID `json:"trace,omitzero"`
	Session lineage.AgentID `json:"session,omitzero"`
	Dropped bool            `json:"dropped,omitzero"`
}

type storedRequest struct {
	Span       lineage.Span     `json:"span"`
	Parent     lineage.SpanID   `json:"parent,omitzero"`
	Start      event.Time       `json:"start,omitzero"`
	Transport  event.Transport  `json:"transport,omitzero"`
	Launch     event.Launch     `json:"launch,omitzero"`
	TraceState event.TraceState `json:"trace_state,omitzero"`
	OneOff     bool             `json:"one_off,omitzero"`
}

type storedProgress struct {
	Steered       event.Time    `json:"steered,omitzero"`
	LastCallStart event.Time    `json:"asked,omitzero"`
	LastAnswer    event.Time    `json:"answered,omitzero"`
	RoundEnd      event.Time    `json:"round,omitzero"`
	SpanEnd       event.Time    `json:"ended,omitzero"`
	Stopping      event.Time    `json:"stopping,omitzero"`
	Done          event.Time    `json:"done,omitzero"`
	Interrupt     event.Time    `json:"interrupt,omitzero"`
	Stated        event.Time    `json:"stated,omitzero"`
	Outcome       event.Outcome `json:"outcome,omitzero"`
	Cause         event.Cause   `json:"cause,omitzero"`

	FirstCallStart event.Time `json:"first_asked,omitzero"`
}

type storedWork struct {
	Agent lineage.AgentID `json:"agent,omitzero"`
	Named event.TurnID    `json:"named,omitzero"`
	Turn  lineage.SpanID  `json:"turn,omitzero"`
	event.Interval
	event.Logged
	// Launch is left out once the work is placed.
	Launch *storedLaunch `json:"launch,omitzero"`
}

type storedPrompt struct {
	storedWork
	Model string `json:"model,omitzero"`
	Text  string `json:"text,omitzero"`
}

type storedChat struct {
	storedWork
	ID     lineage.SpanID `json:"id"`
	Basis  chatBasis      `json:"basis"`
	Span   lineage.Span   `json:"span,omitzero"`
	Model  event.Model    `json:"model,omitzero"`
	Tokens event.Tokens   `json:"tokens,omitzero"`
}

type storedCall struct {
	storedWork
	ID         lineage.SpanID `json:"id"`
	State      callState      `json:"state"`
	Tool       event.Tool     `json:"tool"`
	ResultSpan lineage.Span   `json:"result_span,omitzero"`
	ToolSpan   lineage.Span   `json:"tool_span,omitzero"`
	Spawn      stamp.Spawn    `json:"spawn,omitzero"`
	Returned   string         `json:"returned,omitzero"`

	// The rest is for a call that has not been emitted.
	Sources     event.Source   `json:"sources,omitzero"`
	Queued      event.Time     `json:"queued,omitzero"`
	CodexParent lineage.SpanID `json:"above,omitzero"`
	Aborted     bool           `json:"aborted,omitzero"`
	Cause       event.Cause    `json:"cause,omitzero"`
	TimedOut    bool           `json:"timed_out,omitzero"`
	Child       event.Traits   `json:"child,omitzero"`
	Content     event.Content  `json:"content,omitzero"`
}

type storedNodes struct {
	Filled time.Time    `json:"filled"`
	Nodes  []storedNode `json:"nodes"`
}

type storedNode struct {
	Span    lineage.Span   `json:"span"`
	Child   event.NodeKind `json:"child,omitzero"`
	Kind    event.NodeKind `json:"kind"`
	Next    lineage.SpanID `json:"next,omitzero"`
	Detail  event.Detail   `json:"detail,omitzero"`
	Request *storedRequest `json:"request,omitzero"`
	Result  lineage.Span   `json:"result,omitzero"`
}

type storedTombstones struct {
	Filled time.Time        `json:"filled"`
	IDs    []lineage.SpanID `json:"ids"`
}

type storedForgotten struct {
	Filled time.Time       `json:"filled"`
	Agents []storedCounted `json:"agents"`
}

type storedCounted struct {
	Key lineage.SpanID `json:"key"`
	countedUntil
}

type storedSeed struct {
	Text  string    `json:"text"`
	Turns int       `json:"turns"`
	Used  time.Time `json:"used"`
}
