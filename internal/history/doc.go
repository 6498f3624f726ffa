// Package history keeps what Codex has exported and written, without content,
// in one SQLite file that several processes write and read at once.
//
// A record takes three steps, and any process may take the last two:
//
//	append  A Recorder puts each export into the inbox, as it is: one insert.
//	file    Records that share an ID go into one bundle, as compressed chunks.
//	        A bundle has all that is known of a session, and most often of just one.
//	index   agenttree builds the bundle's tree. Its sessions, agents and model
//	        calls replace the bundle's rows in the tables that answer queries.
//
// A TranscriptReader files what is new in Codex's transcripts in the same bundles.
// A reading is one pass through a file, stored in increments, and its cursor is where it goes on.
// A new reading replaces the file's earlier ones, and the bundle then gets a new ID.
// Each part of one names the home that it came from. A command asks through a view
// (NewView), whose scope is some homes. Where another home has the same session,
// the view sees an excerpt: the session as its own homes' transcripts give it.
//
// A long bundle is not built anew when it grows. Its tail writes each call once
// that is final, and replaces only the latest. With transcripts alone, any process
// goes on from the tail's checkpoint. With telemetry, a keeper has the tail in memory.
// Queries read rows alone, and add up runs of like calls in place of single ones.
// A Follower and a Viewer build trees to show, and write none.
//
// The records are the truth, and every tree is built from them when it is
// read. Since rows come from trees and never from single records, one that
// arrives twice counts once. Prices are not stored.
package history
