// Package appserver is a second client of a Codex App Server, beside the TUI or the application that owns its threads.
//
// It learns which threads are at work, and can interrupt a turn. It changes nothing else for the
// server's other clients: it subscribes to no thread, and never answers a request of the server's.
package appserver
