//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package otlphttpexporter is the Collector's otlp_http exporter, with the same name and settings.
// It also counts the items that a backend rejects in a partial success, which the original only logs.
package otlphttpexporter
