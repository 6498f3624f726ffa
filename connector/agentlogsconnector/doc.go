//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package agentlogsconnector points Codex's logs at the spans that agent_trace
// makes, in place of Codex's own spans, which no backend receives.
//
// A log arrives before its span is made, so it waits in a queue. It then gets
// the IDs of a span that has passed by, or none: no ID is ever predicted.
package agentlogsconnector
