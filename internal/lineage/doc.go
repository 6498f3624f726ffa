// Package lineage decides which call spawned which agent: facts in, verdicts out.
//
// An edge exists only where explicit IDs are equal. Facts that share an ID meet
// at a junction, and each meeting makes a claim about one child's origin: its
// caller, call ID and spawn span. Claims only accumulate, and two that differ
// are a conflict, so the verdicts depend on the set of facts and never on their
// order. Time is an argument, and decides only what is forgotten.
//
// The package has no clock, goroutine or I/O, and a Linker is not safe for
// concurrent use.
//
//	Learn ─ facts ─┬─ about one agent ────────────────────▶ agent ──▶ Verdict, ChildOf
//	               └─ half of a join ─▶ junction ─ proof ─▶   │
//	                                                          └─ session and depth ─▶ its descendants
//
// # Words
//
//   - An agent's origin is the caller, the call ID and the span of the call that spawned it.
//   - A claim is one fact's account of an origin. It may leave some of the three out.
//   - A junction is a span, or a parent's task path, at which facts meet. A posting is a fact that waits there.
//   - News is a fact that changes what is known. Only news needs to be stored.
//   - A family is the agents that facts tie together. It is forgotten as a whole.
package lineage
