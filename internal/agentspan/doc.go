// Package agentspan turns events into the few spans that matter: turns, model
// calls and tool calls, each under the span that caused it.
//
// A call takes this way from record to span:
//
//	merge.go     An event fills in a record, and decides nothing.
//	schedule.go  Looks at the sessions that changed or are due, and takes each step:
//	reconcile.go Do other records show the same call?
//	resolve.go   Which turn is it in, which trace, under which parent? place.go writes the answers down.
//	usage.go     Has the other signal shown these tokens already?
//	unlogged.go  With no log, is the call this collector's to count?
//	ending.go    Is the turn over, and how did it end?
//	beginning.go Did the turn begin here, or at another collector?
//	emit.go      The span is emitted, and a tombstone takes the record's place.
//
// An answer of resolve.go is known, a fallback or pending. It is taken at once, after Settle, or when the turn or
// the session ends. Timestamps only place an agent's own work in its own turns.
//
// A model call's log and span share no ID, so a ledger lets the first count and cancels the other. Logs are
// preferred, as Codex drops spans under load. Codex holds back the span of a turn that spawns, so a turn ends on
// earlier signs. Span IDs are hashes of Codex's IDs, so a child can be emitted before its parent.
//
// Which call made an agent is for package lineage to say. This one has no clock,
// goroutine or I/O, and an Assembler is not safe for concurrent use.
package agentspan
