//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package filestorageextension is contrib's file_storage, with the same name, settings and databases.
// It adds what it takes to lose nothing that was acknowledged:
//
//	logged.go    Processors and connectors have a write-ahead log, so a batch is cheap and outlives the process at once.
//	queue.go     An exporter's queue keeps its items through a restart and a full disk.
//	handover.go  On a full disk, nothing leaves one file before it is in the next.
//	setaside.go  Damaged files, on which the original panics, are set aside.
//	loss.go      A component can tell that it has lost an earlier state.
//	client.go    A file that is deleted while it is in use is written again.
package filestorageextension
