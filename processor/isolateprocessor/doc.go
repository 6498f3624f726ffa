//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package isolateprocessor keeps one pipeline's refusal from the pipelines beside it.
//
// The Collector reports a refusal to the source of the data, whose retry goes
// to every pipeline again. This processor retries in its place, for its own
// pipeline alone. Unlike the batch processor, which also hides refusals, it
// first tries before it returns, so a persistent queue behind it stays safe
// against a crash.
package isolateprocessor
