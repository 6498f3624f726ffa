package codexhome

import (
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Begun returns when a thread began, which Codex puts in its ID. Its transcripts, and those of its descendants, are no older.
func Begun(thread lineage.AgentID) (time.Time, bool) {
	id, err := uuid.Parse(string(thread))
	if err != nil || id.Version() != 7 {
		return time.Time{}, false
	}
	return time.Unix(id.Time().UnixTime()), true
}

// TranscriptsBegun lists by age at least those that began between two times, and that Codex can add to:
// none is archived or compressed. Its cost follows the days between the two, and not the size of the home.
func TranscriptsBegun(home string, from, until time.Time) (found []Transcript) {
	// Codex names a day's folder in its own time zone, which need not be ours.
	const furthestZone = 14 * time.Hour
	const day = 24 * time.Hour
	last := until.Add(furthestZone)
	for date := from.Add(-furthestZone).UTC().Truncate(day); !date.After(last); date = date.Add(day) {
		folder := filepath.Join(home, sessionsFolder, filepath.FromSlash(date.Format("2006/01/02")))
		entries, _ := os.ReadDir(folder) // Most days have none.
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".jsonl" {
				found = append(found, Transcript(folder+string(os.PathSeparator)+entry.Name()))
			}
		}
	}
	return found
}
