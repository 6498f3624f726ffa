//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package filestorageextension is contrib's file_storage, with the same name, settings and databases.
// It adds what it takes to lose nothing that was acknowledged.
//
// # The way of a batch
//
// A component's client is a stack of clients, each with one job:
//
//	processor, connector                   sending queue                        any other
//	        │                                    │                                  │
//	   sourceClient ◀─────────┐             queueClient                             │
//	   holds back deletions   │             resumes the items being sent            │
//	        │                 │                  │                                  │
//	   loggedClient           └─ handover ─▶ queueFile                              │
//	   has a write-ahead log                keeps what a full disk refuses          │
//	        │                                    │                                  │
//	        └────────────────────────────▶ rewritingClient ◀────────────────────────┘
//	                                       writes a deleted file again
//	                                             │
//	                                  the stock client, on bbolt
//
// Before a client is opened, its files are checked. Damaged files, on which the stock extension panics,
// are set aside (setaside.go), and the component can tell that it has lost a state (loss.go).
//
// # What is stored
//
//	NAME                  The database. A queue's is laid out as queuelayout.go draws.
//	NAME.wal              The current log, which takes each batch. logformat.go draws it.
//	NAME.wal.old          The log before that, until its checkpoint ends.
//	NAME.wal.receipt      How much of each log is stored for good. receipt.go draws it.
//	NAME.wal.old.receipt
//	NAME.lost             Empty. Its time is that of the latest loss of a state.
//	*.damaged             The latest files that were set aside.
//
// The state of a processor or a connector is its database with the logs laid over it, the newest on top:
//
//	batch ──append──▶ NAME.wal ──rotate──▶ NAME.wal.old ──checkpoint──▶ NAME
//	read  ──────────▶ first    ──────────▶ second       ──────────────▶ last
//
// # Words
//
//   - Stock means contrib's file_storage, and the Collector's sending queue, as they come.
//   - The owner is the component that a client is for.
//   - A batch is the operations of one call to Batch. An entry is the writes of one batch, as a log has them.
//   - To rotate is to rename the current log and begin a new one.
//   - A checkpoint puts a log's changes into the database, and removes the log.
//   - A write is torn if a crash cut it off. It had not been acknowledged, so skipping it loses nothing.
//   - Damage is the loss of anything that had been stored for good.
//   - A queue's item is dispatched from when the queue reads it until its export ends.
package filestorageextension
