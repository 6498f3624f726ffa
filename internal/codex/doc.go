// Package codex is the only package that knows what Codex's telemetry looks
// like. Records go in, and typed statements come out: facts for the linker, and
// events for agent spans. Redaction keeps just what these readers ask for.
// A new Codex release should change this package alone.
//
// Records are known by their shape, since service.name varies with the entry
// point. One that is not Codex's, or whose IDs are unusable, states nothing.
package codex
