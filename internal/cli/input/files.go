package input

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxPipedBytes is how much of all pipes together is held in memory, since a pipe cannot be read twice.
const maxPipedBytes = 256 << 20

// Transcripts remembers which of a Load's files have which threads, so that their
// content can be read afterwards. The zero value is ready.
type Transcripts struct {
	byThread   map[lineage.AgentID][]*transcriptFile
	pipedBytes int
}

// transcriptFile is a source that can be read again.
type transcriptFile struct {
	source
	// piped is all that a pipe gave, and nil for a file.
	piped []byte
}

// Of is an activity.Source.
func (t *Transcripts) Of(thread lineage.AgentID) (files []activity.File, whyNone string) {
	// The name of a transcript has the time at which it began.
	own := slices.SortedStableFunc(slices.Values(t.byThread[thread]), func(a, b *transcriptFile) int {
		return strings.Compare(filepath.Base(a.path), filepath.Base(b.path))
	})
	for _, file := range own {
		files = append(files, activity.File{Name: file.String(), Read: file.read})
	}
	return files, "Its transcript is not among the files."
}

// watch returns the stream and the sink to use in place of a source's own.
func (t *Transcripts) watch(s source, stream io.Reader, to sink) (io.Reader, sink, error) {
	if t.byThread == nil {
		t.byThread = map[lineage.AgentID][]*transcriptFile{}
	}
	file := &transcriptFile{source: s}
	if s.isPipe {
		piped, err := io.ReadAll(io.LimitReader(stream, int64(maxPipedBytes-t.pipedBytes+1)))
		if err != nil {
			return nil, nil, err
		}
		t.pipedBytes += len(piped)
		if t.pipedBytes > maxPipedBytes {
			return nil, nil, fmt.Errorf("a pipe can have %d MiB at most here; save it as a file", maxPipedBytes>>20)
		}
		file.piped = piped
		stream = bytes.NewReader(piped)
	}
	return stream, threadNoter{to, t, file}, nil
}

// threadNoter passes everything on, and notes the threads of one file.
type threadNoter struct {
	sink
	transcripts *Transcripts
	file        *transcriptFile
}

func (n threadNoter) AddTranscript(part *rollout.Part) {
	files := n.transcripts.byThread[part.Thread.ID]
	if !slices.Contains(files, n.file) {
		n.transcripts.byThread[part.Thread.ID] = append(files, n.file)
	}
	n.sink.AddTranscript(part)
}

func (f *transcriptFile) read(_ context.Context, reader *rollout.Reader) error {
	var stream io.Reader = bytes.NewReader(f.piped)
	if !f.isPipe {
		file, err := codexhome.Open(f.path)
		if err != nil {
			return pathError(err)
		}
		defer file.Close() //nolint:errcheck // only read
		stream = file
	}
	_, err := readStream(stream, discard{}, reader)
	return err
}

// discard is the sink of a second reading, which is only for the reader's sake.
type discard struct{}

func (discard) AddLogs(plog.Logs) int       { return 0 }
func (discard) AddTraces(ptrace.Traces) int { return 0 }
func (discard) AddTranscript(*rollout.Part) {}
