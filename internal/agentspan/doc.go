// Package agentspan turns events into the few spans that matter: turns, model
// calls and tool calls, each under the span that caused it.
//
// Which call made an agent is for package lineage to say. This package has no
// clock, goroutine or I/O, and an Assembler is not safe for concurrent use.
//
// # From event to span
//
// Add only writes down what each event says. Emit examines the sessions that
// have changed or whose wait is over, and takes every step that is ready.
//
//	Add   events
//	        │ merge       merge*.go     Fill in agents, turns, chats, calls and nodes.
//	        ▼
//	      records ◄─────► storage       save.go, load.go and restore.go, in the format of stored.go
//	        │
//	Emit    │ schedule    schedule.go   Which sessions are due? examine.go takes them through the steps.
//	        │ reconcile   reconcile.go  Do several records show one call? usage.go counts its tokens once.
//	        │ place       place.go      Which turn is the work in? resolve.go answers.
//	        │ route       route.go      Which trace is the turn in? resolve_parent.go and launcher.go answer.
//	        │ emit        emit*.go      Is the turn over (ending.go)? Is the work ours to count (unlogged.go, beginning.go)?
//	        ▼
//	      spans, and tombstones in place of the records, until forget.go or shed.go drops those too
//
// An answer is known, a fallback or pending. It is accepted at once, after
// Options.Settle, or when the turn or the session ends.
//
// Earlier versions of the stored format are in migrate*.go.
//
// # Words
//
//	record     What Codex sent: a log, a span or a hook. In tracker.go and the files on storage, one unit of our own state.
//	signal     Logs or spans. Codex reports most work in both.
//	chat       A model call, after its operation in the GenAI conventions.
//	call       A tool call, unless it says "model call".
//	work       A prompt, a chat or a call: what belongs in a turn.
//	open       Not yet emitted.
//	sum        Codex's own figure for a turn's usage.
//	sign       Evidence about the end of a turn. See event.Sign.
//	node       One of Codex's spans that is kept only because it connects others.
//	starter    The call, turn or request that IDs prove to have started a turn.
//	anchor     What a turn hangs from: its starter, or else the best place that lineage allows.
//	launcher   The application that ran Codex, and may own the trace.
//	tombstone  An ID that is kept so that a repeated record emits nothing.
//
// # Why it is so
//
// A model call's log and span share no ID, so a ledger lets the first count and
// cancels the other. Logs are preferred, as Codex drops spans under load.
//
// Codex holds back the span of a turn that spawns, so a turn ends on earlier signs.
//
// Span IDs are hashes of Codex's IDs, so a child can be emitted before its parent.
//
// Clocks differ between hosts, so times place only an agent's own work in its own turns.
package agentspan
