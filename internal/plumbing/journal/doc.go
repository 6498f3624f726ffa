// Package journal keeps a component's state in a storage extension.
//
// Edits are staged in memory and written together in one transaction, so a crash leaves all of an edit or none of it.
// Storage never stops the flow of data: while it fails or hangs, edits stay staged and the component runs from memory.
// A component without storage has a nil Journal, to which writing does nothing.
//
//	Apply, Put, Delete
//	        │ stage
//	        ▼
//	     pending ──── one write at a time ────▶ storage ──── Open ────▶ the owner's Loader
//	        │      (Commit, Flush, Delete)         │
//	        └──────────────▶ Get ◀─────────────────┘
//
// # Words
//
//   - The owner is the component whose state this is.
//   - An entry is a key with its value.
//   - A change puts or deletes one entry, and an edit is changes that are stored together or not at all.
//   - A change is pending from when it is staged until it is stored.
//   - A write is one transaction, with every change that was pending when it began.
//   - A cleanup is a deletion that no other change depends on. On a full disk it may be stored before earlier changes.
//   - A value is sealed when its checksum follows it.
//
// # What is stored
//
//	key                value
//	┌────────────────┬───────────────────────────────────────────────┐
//	│ version        │ the owner's format version, in decimal        │
//	├────────────────┼─────────────────────────────────────┬─────────┤
//	│ any other key  │ the owner's value                   │ CRC-32C │
//	└────────────────┴─────────────────────────────────────┴─────────┘
//
// Keys that begin with "~log/" are reserved. Earlier releases wrote them, and only oldlog.go reads them.
package journal
