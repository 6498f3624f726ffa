package history

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file keeps the turns of unrecorded runs out of what is stored.

// unrecordedRuns is the list as it was at one moment.
type unrecordedRuns struct {
	// threads has the thread of each line, in order. The lines are numbered from first, and the history notes how far it has purged.
	threads []key
	first   int
	// byThread has each run once.
	byThread map[key][]unrecordedRun
	// live means that some run goes on.
	live bool
}

// claimTime is how long a run may take to learn of a new thread.
const claimTime = 5 * time.Second

// mayClaim reports a thread so new that a run may yet list it.
func (u unrecordedRuns) mayClaim(file codexhome.Transcript) bool {
	return u.live && time.Since(codex.MadeAt(string(file.Thread()))).Abs() < claimTime
}

// takeFrom hides the runs' turns. It also removes each thread that began in a run and has no turn from another time.
func (u unrecordedRuns) takeFrom(parts []rollout.Part) (kept []rollout.Part) {
	for _, part := range parts {
		beganInRun := false
		hasOtherTurns := true
		for _, agent := range [...]lineage.AgentID{part.Thread.ID, part.Thread.Parent, part.Thread.Session} {
			for _, run := range u.byThread[idKey(string(agent))] {
				beganInRun = beganInRun || rollout.IsWithin(part.Thread.Start, run.From, run.Until)
				hasOtherTurns = part.Hide(run.From, run.Until)
			}
		}
		if !beganInRun || hasOtherTurns {
			kept = append(kept, part)
		}
	}
	return kept
}

// purge takes out the first lines of each run that were stored before the run was on the list.
func (d *database) purge(ctx context.Context, runs unrecordedRuns) error {
	var purged int
	err := d.read(ctx, func(t *transaction) { purged = int(t.number(`SELECT unrecorded FROM state`)) })
	end := runs.first + len(runs.threads)
	if err != nil || purged == end {
		return err
	}
	isSameList := runs.first <= purged && purged <= end
	if !isSameList {
		purged = runs.first
	}
	return d.write(ctx, func(t *transaction) {
		bundles := t.bundlesWith(runs.threads[purged-runs.first:])
		for _, bundle := range bundles {
			t.refileWithout(bundle, runs)
		}
		if len(bundles) > 0 {
			t.dropUnusedPlaces()
		}
		t.exec(`UPDATE state SET unrecorded = ?, revision = revision + 1`, end)
	})
}

// refileWithout replaces a bundle with one that lacks the runs' turns.
func (t *transaction) refileWithout(bundle bundleID, runs unrecordedRuns) {
	var chunks []batch
	for _, chunk := range t.chunksOf(bundle) {
		chunks = append(chunks, t.readChunk(chunk, wholeChunk))
	}
	// A cursor names its thread and that thread's folder.
	t.exec(`UPDATE transcript SET cursor = NULL WHERE thread IN (SELECT key FROM bundle_key WHERE bundle = ?)`, bundle)
	t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
	for _, chunk := range chunks {
		parts, err := decodeParts(chunk.transcripts)
		t.ok(err)
		t.fileTelemetry(chunk)
		t.fileTranscripts(runs.takeFrom(parts))
	}
}
