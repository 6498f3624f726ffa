//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package agentmetricsconnector counts tokens and cost from Codex's logs, and
// turns from agent_trace's spans. Usage comes from logs because they arrive
// even when spans are unsampled or lost.
package agentmetricsconnector
