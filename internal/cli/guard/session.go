package guard

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// session keeps a ledger up to date with the transcripts of one root and its descendants.
type session struct {
	ledger *ledger
	tails  map[codexhome.Transcript]*tail
	// lastWork is when one of its threads was last in a turn.
	lastWork time.Time
}

// tail is a transcript that has been read up to an offset.
type tail struct {
	reader *rollout.Reader
	offset int64
	// isGone means that the file was not there at the last look.
	isGone bool
}

// errRewritten means that a transcript has become shorter, so that its session must be read again.
var errRewritten = errors.New("a transcript was written anew")

// reading is what all sessions share when they read.
type reading struct {
	projects *project.Locator
	buffer   *bufio.Reader
	prices   limit.Prices
}

func newSession(root lineage.AgentID) *session {
	return &session{ledger: newLedger(root), tails: map[codexhome.Transcript]*tail{}}
}

// readOn takes what has been added to the files. One that cannot be read keeps no other from being counted.
func (s *session) readOn(files []codexhome.Transcript, with reading) error {
	var faults []error
	for _, file := range files {
		if s.tails[file] == nil {
			s.tails[file] = &tail{reader: rollout.NewReader(rollout.State{}, file.Thread(), with.projects)}
		}
		err := s.tails[file].readOn(file, with.buffer, func(part *rollout.Part) { s.ledger.add(part, with.prices) })
		// Codex moves or compresses only the transcript of a thread that it has closed.
		s.tails[file].isGone = errors.Is(err, fs.ErrNotExist)
		if !s.tails[file].isGone {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

func (t *tail) readOn(path codexhome.Transcript, buffer *bufio.Reader, take func(*rollout.Part)) error {
	info, err := os.Stat(string(path))
	switch {
	case err != nil:
		return err
	case info.Size() < t.offset:
		return errRewritten
	case info.Size() == t.offset:
		return nil
	}
	file, err := codexhome.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	buffer.Reset(io.NewSectionReader(file, t.offset, info.Size()-t.offset))
	for err == nil {
		var taken int64
		taken, err = t.reader.Read(buffer)
		t.offset += taken
		for _, part := range t.reader.Take() {
			take(&part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
