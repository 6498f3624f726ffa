//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package agenttraceconnector turns Codex's logs and spans, once spawn_link has
// stamped them, into a few readable spans that are nested by parent ID, and
// into metrics of those spans.
//
// Each tenant has an agentspan.Assembler. A batch adds events to it, and each
// batch and each tick takes the spans that are ready, stores them, and leaves
// them to an outbox. So the next consumer delays no batch until memory is full.
// A meter adds the same spans up, the unsampled ones too.
package agenttraceconnector
