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
