package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// This is what MigrateV1 reads of version 1 of the stored format. A key was a kind, a slash and an ID.

// v1Source is the most telling kind of record that an agent had sent, which is all that version 1 kept.
type v1Source uint8

func (s v1Source) converted() event.Source {
	switch s {
	case 0:
		return 0
	case 1:
		return event.FromHook
	case 2:
		return event.FromSpan
	}
	return event.FromLog
}

// The values of v1Call.Basis that have a meaning of their own.
const (
	v1ByResult = "result"
	v1ByHook   = "hook"
)

// v1Place is where a span went, or was to go.
type v1Place struct {
	ID lineage.SpanID `json:"id"`
	storedDestination
	Routed  bool           `json:"fixed"`
	Parent  lineage.SpanID `json:"parent"`
	Emitted bool           `json:"told"`
}

type v1Agent struct {
	Lineage stamp.Emitter `json:"lineage"`
	Traits  struct {
		event.Traits
		Title bool `json:"title"`
	} `json:"traits"`
	Origin       storedLaunch    `json:"origin"`
	Source       v1Source        `json:"source"`
	HookLaunch   event.Launch    `json:"hook_launch"`
	SharedServer bool            `json:"shared_server"`
	Unsampled    bool            `json:"unsampled"`
	Active       event.Interval  `json:"active"`
	Attempts     []storedAttempt `json:"attempts"`
	Prompts      []struct {
		Within lineage.Span `json:"within"`
		Text   string       `json:"text"`
	} `json:"prompts"`
}

type v1Request struct {
	Span         lineage.Span   `json:"span"`
	Parent       lineage.SpanID `json:"parent"`
	Launch       event.Launch   `json:"launch"`
	InProcess    bool           `json:"in_process"`
	SharedServer bool           `json:"shared_server"`
}

func (r v1Request) converted() *event.Request {
	request := &event.Request{Span: r.Span, Parent: r.Parent, Launch: r.Launch}
	if r.InProcess {
		request.Transport = event.InProcess
	} else if r.SharedServer {
		request.Transport = event.SharedSocket
	}
	return request
}

type v1Turn struct {
	Place    v1Place         `json:"place"`
	ID       event.TurnID    `json:"id"`
	Agent    lineage.AgentID `json:"agent"`
	ByHook   bool            `json:"by_hook"`
	Trace    lineage.TraceID `json:"trace"`
	Above    lineage.SpanID  `json:"above"`
	SentBy   lineage.Span    `json:"sent_by"`
	Requests []v1Request     `json:"requests"`
	Initial  bool            `json:"initial"`
	Review   bool            `json:"review"`
	Needed   bool            `json:"needed"`
	Ended    time.Time       `json:"ended"`
	event.Interval
	Model       string        `json:"model"`
	Resource    []byte        `json:"resource"`
	Sum         *event.Tokens `json:"sum"`
	SpentBefore event.Tokens  `json:"spent_before"`
	Summed      bool          `json:"summed"`
	Outcome     event.Outcome `json:"outcome"`
	Cause       event.Cause   `json:"cause"`
	Stopped     bool          `json:"stopped"`
	Interrupt   bool          `json:"interrupt"`
	Content     event.Content `json:"content"`
}

type v1Call struct {
	Place v1Place         `json:"place"`
	Key   lineage.SpanID  `json:"key"`
	Agent lineage.AgentID `json:"agent"`
	Basis string          `json:"basis"`
	Tool  event.Tool      `json:"tool"`
	Span  lineage.Span    `json:"span"`
	Outer lineage.Span    `json:"outer"`
	Turn  event.TurnID    `json:"turn"`
	event.Interval
	Logged  bool          `json:"logged"`
	Aborted bool          `json:"aborted"`
	Cause   event.Cause   `json:"cause"`
	Spawn   stamp.Spawn   `json:"spawn"`
	Child   event.Traits  `json:"child"`
	Content event.Content `json:"content"`
}

type v1Chat struct {
	Place v1Place         `json:"place"`
	Basis string          `json:"basis"`
	Turn  event.TurnID    `json:"turn"`
	Agent lineage.AgentID `json:"agent"`
	Model string          `json:"model"`
	event.Interval
	Tokens  event.Tokens `json:"tokens"`
	Counted bool         `json:"counted"`
}

type v1Node struct {
	Kind   string         `json:"kind"`
	Span   lineage.Span   `json:"span"`
	Parent lineage.SpanID `json:"parent"`
	Turn   event.TurnID   `json:"turn"`
	Detail struct {
		Agent lineage.AgentID `json:"agent"`
		event.Interval
		Tool    event.Tool   `json:"tool"`
		Aborted bool         `json:"aborted"`
		Tokens  event.Tokens `json:"tokens"`
		Cell    string       `json:"cell"`
		Request v1Request    `json:"request"`
	} `json:"detail"`
	Came time.Time `json:"came"`
	Used bool      `json:"used"`
}

// v1Ghost is what was kept of a forgotten agent.
type v1Ghost struct {
	Lineage      stamp.Emitter `json:"lineage"`
	Name         string        `json:"name"`
	Role         string        `json:"role"`
	Source       v1Source      `json:"source"`
	HookLaunch   event.Launch  `json:"hook_launch"`
	SharedServer bool          `json:"shared_server"`
	Spawn        *struct {
		Place  v1Place         `json:"place"`
		Caller lineage.AgentID `json:"caller"`
		Call   lineage.CallID  `json:"call"`
		Span   lineage.Span    `json:"span"`
	} `json:"spawn"`
	Turns []struct {
		Place  v1Place      `json:"place"`
		Spent  event.Tokens `json:"spent"`
		Summed bool         `json:"summed"`
	} `json:"turns"`
	Calls []struct {
		IDs []lineage.SpanID `json:"ids"`
	} `json:"calls"`
	Aliases []struct {
		Key lineage.SpanID `json:"key"`
	} `json:"aliases"`
	Chats       []lineage.SpanID `json:"chats"`
	CallDigests []lineage.SpanID `json:"call_digests"`
	Unlogged    event.Tokens     `json:"unlogged"`
	LoggedUntil event.Time       `json:"logged_until"`
}
