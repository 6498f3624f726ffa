//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package requestlimitextension is middleware for the OTLP receiver, and the one place that walks OTLP's
// wire format. It bounds the memory that decoding takes, and skips the records that nothing uses.
//
// A limit on bytes cannot bound that memory: it must admit hundreds of megabytes of tool
// output, and an empty record is two bytes on the wire and hundreds in memory.
//
// A request's part of a budget is its claim. An HTTP body is read in chunks, and its claim grows by each one that has come.
// One claim at a time may go beyond a budget, on its overdraft. A budget's patrol cuts off the slow senders that are in the way.
package requestlimitextension
