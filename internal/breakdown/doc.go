// Package breakdown splits the cost of model calls into parts, by token counts alone. It does no I/O.
//
// Each call sends the whole context again, so what enters the context is paid for by every later call.
// What entered is the growth of the input from one call to the next: first the earlier call's own output,
// and then what its tools returned or, between turns, the next prompt.
//
//	call 1   | start |
//	call 2   | start | own output | tool output |
//	call 3   | start | own output | tool output | own output | prompt |
//	         `---------- at the cached rate ----'`- at the input rate -'
//
// The words that are ours:
//   - A Part is one of the things that a dollar went to. The parts of a call add up to its price.
//   - A Thread is what the method needs of one agent: its model calls and tool calls, in order.
//   - An Output is what one tool call returned. It is read by each model call that has it in its context.
//   - A Miss is the tokens that the last call had sent too, and that were not paid at the cached rate.
//
// Use a Splitter's Session for a whole session, and its Agent for the context at each of one agent's calls.
// A Report adds up many sessions, and keeps their dearest turns and outputs.
package breakdown
