//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package filesecretextension is a secret provider for the basicauth extension
// that follows a file, so that credentials change with no restart.
package filesecretextension
