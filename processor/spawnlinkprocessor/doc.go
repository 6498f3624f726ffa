//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package spawnlinkprocessor links each Codex subagent to the call that spawned it.
//
// A batch is first learned from, whole. Each record that names an agent is then
// stamped and goes on with the batch, or stays pending until its evidence comes
// or its time is up. It is then exported through its signal's outbox, which
// retries. One lock guards the linker and the pending records, and is
// never held while the next consumer or the storage is called.
package spawnlinkprocessor
