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

func TestNoCutPartsAnEmoji(t *testing.T) {
	const family = "👨\u200d👩\u200d👧"
	long := strings.Repeat(family, 100)
	for limit := 100; limit < 100+len(family); limit++ {
		want := strings.Repeat(family, limit/len(family))
		assert.Equal(t, want, firstBytes(long, limit))
		assert.Equal(t, want, lastBytes(long, limit))
	}
}

func TestATitleIsOneLineOfTheUsersOwnWords(t *testing.T) {
	const prompt = "# Files mentioned by the user:\n\n## My request for Codex:\nWhy does it\n\x1b[31mFAIL\x1b[0m?"
	assert.Equal(t, "Why does it FAIL?", toTitle(prompt))
}
