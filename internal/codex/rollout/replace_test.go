package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTurnsThatWereStoredUnderTheSourcesHeaderGoBackToTheFork(t *testing.T) {
	forkHeader := record("session_meta", `"id":"fork","forked_from_id":"a","source":"cli"`)
	own := message("task_started", `"turn_id":"own"`)
	source := read(t, header, started, count(5, 5))[0]
	source.File = FileKey("a")
	// With the fork's header torn, an earlier reader took the source's, which follows it.
	mistaken := read(t, header, started, count(5, 5), own, count(7, 12))[0]
	mistaken.File = FileKey("fork")
	mended := read(t, forkHeader, header, started, count(5, 5), own, count(7, 12))[0]
	mended.File = FileKey("fork")
	mended.Reading = NewReading()

	kept, changed := Replace([]Part{source, mistaken, mended}, map[Reading]bool{mended.Reading: true})
	require.True(t, changed)
	assert.Equal(t, []Part{source, mended}, kept)
}

// replaced gives what stands once a new reading has followed that of an earlier release.
func replaced(t *testing.T, stored, again Part) Part {
	t.Helper()
	again.Reading = NewReading()
	kept, _ := Replace([]Part{stored, again}, map[Reading]bool{again.Reading: true})
	require.Len(t, kept, 1)
	return kept[0]
}

func TestAnEmptiedFileMarksWhatAnOlderReaderLeftOpen(t *testing.T) {
	emptied := Part{Thread: Thread{ID: "a"}, Continues: true, Cut: true}
	open := read(t, header, started, count(5, 5))[0]
	assert.True(t, replaced(t, open, emptied).Cut)
	ended := read(t, header, started, count(5, 5), message("task_complete", `"turn_id":"t"`))[0]
	assert.False(t, replaced(t, ended, emptied).Cut)
}

func TestAReadingWithNoHeaderDoesNotOverruleTheDamageThatTookIt(t *testing.T) {
	stored := read(t, header, started, count(5, 5), count(7, 12))[0]
	stored.Thread = Thread{ID: "a"}
	again := read(t, header, started, count(5, 5))[0]
	again.Thread = stored.Thread
	again.Damaged = true
	assert.True(t, replaced(t, stored, again).Damaged)
}
