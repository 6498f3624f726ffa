// Package history keeps what Codex has exported and written, without content,
// in one SQLite file that several processes write and read at once.
//
// # How data passes through
//
//	Codex's telemetry                       Codex's transcripts
//	      │ Recorder                              │ TranscriptReader
//	      ▼                                       │
//	    inbox ──── file ────►  bundles  ◄── file ─┘                     schema.sql
//	                          of chunks ─── build ──► Tree, Follower, Viewer
//	                              │ index
//	                              ▼
//	                 sessions, agents, calls, steps                     index.sql
//	                              │
//	                              ▼
//	                  Sessions, Usage, Why, Find
//
// Any process may file and index, and a query does both before it reads.
//
// The records are the truth. The index can be made again from them, and every tree is built
// from them when it is asked for. Since rows come from trees and never from single records,
// a record that arrives twice counts once. Prices are not stored.
//
// # Words for records
//
//	record   A log, a span, or an entry in a rollout.Part, which is a part of a transcript.
//	key      The hash of an ID. A session's key is another thing: the text of Session.Key.
//	bundle   All records that are connected by shared keys. It has all that is known of a session, and most often of just one.
//	to file  To put records into their bundles.
//	batch    Any records in memory, encoded as bytes.
//	chunk    A batch of one bundle, compressed and stored as a row.
//
// # Words for transcripts
//
//	reading    One pass through a file. A new reading replaces the file's earlier ones, and the bundle then gets a new ID.
//	cursor     Where a reading goes on.
//	increment  What was read from one cursor to the next.
//	home       A folder of Codex's. Each part names the home that it was read from.
//	scope      The homes that a command asks about, through a view (NewView).
//	excerpt    A session that other homes have too, as the transcripts in one scope alone give it.
//
// # Words for the index
//
// A short bundle is built and indexed whole whenever it grows. A long one is not.
//
//	final       Said of a step that can no longer change, and so is written once. Any other step is open.
//	tail        What indexes a long bundle: it adds the final steps, and replaces only the open ones.
//	checkpoint  A stored tail, from which any process can go on. Only a bundle with no telemetry has one.
//	keeper      A process that has the tail of a bundle with telemetry in memory.
//	run         The sum of an agent's consecutive calls of one kind. Queries add up runs, not calls.
//	place       A project and a branch.
//	revision    A number that grows whenever the answer to a query may have changed.
//
// # Where to look
//
//	The database   store.go, database.go, transaction.go, schema.go; copy.go if it is read-only, salvage.go if it is damaged
//	Filing         recorder.go, inbox.go, file.go, groups.go, chunks.go; prune.go and forget.go bound the size
//	Transcripts    transcripts.go, changes.go, filereader.go, increments.go, replace.go
//	Indexing       index.go, build.go, rows.go; tail.go and keeper.go for long bundles
//	Queries        query.go, sessions.go, usage.go, why.go, tree.go, follow.go
//	Old releases   The package migrations, and legacy_import.go
package history
