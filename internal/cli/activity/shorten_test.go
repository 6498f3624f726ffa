package activity

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

func TestALongRunKeepsItsTaskItsLatestFailuresAndItsEnd(t *testing.T) {
	var long Activity
	for n := range 100 {
		entry := &rollout.Entry{Kind: rollout.Task, Text: strconv.Itoa(n)}
		if n == 10 || n == 20 || n == 30 {
			entry.Status = rollout.Failed
		}
		long.Entries = append(long.Entries, Entry{Entry: entry})
	}
	long.Entries[99].Text = strings.Repeat("€", 1000)
	var kept []string
	for _, e := range long.Shorten(Extent{Entries: 4, Lines: 1}).Entries {
		kept = append(kept, strconv.Itoa(e.Skipped)+" "+e.Text)
	}
	assert.Equal(t, []string{"0 0", "19 20", "9 30", "65 96", "0 97", "0 98", "0 " + strings.Repeat("€", lineBytes/3)}, kept)
}
