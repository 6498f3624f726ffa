// Package limit decides that work has passed --max-cost or --max-plan. It does no I/O.
//
// A caller sums up the Work that a limit is about, and gives it to Limits.Check with the plan's readings.
// What follows a Verdict is the caller's: `wrap` sends a signal, and `guard` interrupts turns.
//
// A figure that cannot be known gets a Verdict too. It is never taken for one that is within its limit.
package limit
