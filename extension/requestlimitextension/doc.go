//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package requestlimitextension is middleware for the OTLP receiver that bounds
// the memory that decoding one request takes.
//
// A limit on bytes cannot do that: it must admit hundreds of megabytes of tool
// output, and an empty record is two bytes on the wire and hundreds in memory.
package requestlimitextension
