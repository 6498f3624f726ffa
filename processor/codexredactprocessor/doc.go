//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package codexredactprocessor removes content and identity from Codex's logs
// and spans. What it keeps is decided in package codex, beside the code that reads it.
package codexredactprocessor
