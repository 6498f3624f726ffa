//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package agenttraceconnector turns Codex's logs and spans, once spawn_link has
// stamped them, into a few readable spans that are nested by parent ID, and
// into metrics of those spans.
//
//	batch ─► inlet ─► events      tick
//	                    ▼          ▼
//	            the tenant's agentspan.Assembler ───── its records ─────► journal
//	                    ▼                                                    ▲
//	              priced spans ─► deliveries ────────────────────────────────┤
//	                    ▼                                                    ▼
//	                  meter ─► reports ─► metrics pipeline                 outbox ─► traces pipeline
//
// Each batch and each tick takes the spans that are ready, stores them, and
// leaves them to the outbox. So the next consumer delays no batch until memory
// is full. The meter adds the same spans up, the unsampled ones too.
//
// # Words
//
//	batch     The logs or spans of one call from the pipeline before.
//	inlet     The connector as one pair of input and output signal sees it. All inlets share one traceConnector.
//	edit      One change to one tenant's assembler, which is stored together with the spans that it emitted.
//	delivery  Encoded agent spans that wait for the traces pipeline.
//	report    One tenant's figures for one period, which wait for the metrics pipeline.
//	series    One set of labels.
//
// store.go has the stored format, and migrate.go its earlier versions.
package agenttraceconnector
