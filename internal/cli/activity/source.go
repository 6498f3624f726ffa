package activity

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Source finds a thread's files, the earliest first. If it has none, a sentence tells the user why.
type Source func(thread lineage.AgentID) (files []File, whyNone string)

// File has some of a thread's transcript.
type File struct {
	Name string
	// Read gives all of its lines to a reader.
	Read func(context.Context, *rollout.Reader) error
}

// InHomes is the source of the transcripts in some of Codex's homes.
func InHomes(homes []string) Source {
	return func(thread lineage.AgentID) (files []File, whyNone string) { return ListedIn(homes)(thread) }
}

// ListedIn is InHomes for a caller that asks about many threads at one time. It lists the homes only once.
func ListedIn(homes []string) Source {
	byThread := sync.OnceValue(func() map[lineage.AgentID][]codexhome.Transcript { return list(homes) })
	return func(thread lineage.AgentID) (files []File, whyNone string) {
		if codexhome.TranscriptsAreOff() {
			return nil, "No transcript is read, as " + codexhome.TranscriptsVariable + " is off."
		}
		for _, path := range byThread()[thread] {
			files = append(files, fileAt(path))
		}
		where := strings.Join(homes, " or ")
		return files, "Its transcript is not in " + where + ". It was deleted, or Codex ran elsewhere or wrote none."
	}
}

func fileAt(path codexhome.Transcript) File {
	read := func(ctx context.Context, reader *rollout.Reader) error {
		return open(path, func(text *bufio.Reader) error {
			for ctx.Err() == nil {
				_, err := reader.Read(text)
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return File{Name: string(path), Read: read}
}

// list has each thread's files, the earliest of each home first.
func list(homes []string) map[lineage.AgentID][]codexhome.Transcript {
	byThread := map[lineage.AgentID][]codexhome.Transcript{}
	for _, home := range homes {
		found, _ := codexhome.Transcripts(home) // The history warns of a folder that cannot be listed.
		for _, file := range found {
			thread := file.Thread()
			byThread[thread] = append(byThread[thread], file)
		}
	}
	return byThread
}

func open(path codexhome.Transcript, read func(*bufio.Reader) error) error {
	file, err := codexhome.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	raw := borrowBuffer(file)
	defer buffers.Put(raw)
	decoded, err := jsonlines.Decode(raw)
	if err != nil {
		return err
	}
	text := borrowBuffer(decoded)
	defer buffers.Put(text)
	return read(text)
}

// buffers are used again, since Find reads the opening of every file.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}

func borrowBuffer(from io.Reader) *bufio.Reader {
	buffer := buffers.Get().(*bufio.Reader)
	buffer.Reset(from)
	return buffer
}
