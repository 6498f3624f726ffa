// Package guard is the command that stops a session which runs away, and no other on the same App Server.
//
//	App Server ── which threads are in a turn ──┐
//	                                            ▼
//	transcripts ─ catalog ─ session ─ ledger ─ watch ─ limit.Check ─ turn/interrupt
//
// The catalog finds the transcripts of a thread's session, and a session reads what is added to them.
// Its ledger counts each turn towards an allowance: all the work that one prompt started.
// A watch lasts as long as one connection, and interrupts the open turns of an allowance that has passed a limit.
//
// All that it needs to know is in the transcripts, so it decides the same after a restart. It writes
// only for others to read: its Report, for `status`, and the cause of each stop, for `tree`.
package guard
