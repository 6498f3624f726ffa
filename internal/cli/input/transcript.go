package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

func (s source) namedAsTranscript() bool {
	return s.namedAsJSON() && strings.HasPrefix(filepath.Base(s.path), "rollout-")
}

// isTranscript reports one that has a record on each line, as Codex writes it. Its first may be torn.
func isTranscript(text *bufio.Reader) bool {
	head, _ := text.Peek(rollout.BufferBytes)
	const linesTried = 3
	for _, line := range bytes.SplitN(head, []byte("\n"), linesTried+1) {
		if first, _, _ := bytes.Cut(line, []byte("\n")); rollout.IsRecord(first) {
			return true
		}
	}
	return false
}

// fileSink says which file each part is from, so that a thread's next file does not take back the mark of one that is cut.
type fileSink struct {
	sink
	file rollout.Key
}

func (f fileSink) AddTranscript(part *rollout.Part) {
	part.File = f.file
	f.sink.AddTranscript(part)
}

// markIfCut marks the session of a transcript that ends in a torn line, or is an empty one among others.
func (f fileSink) markIfCut(s source, transcript *rollout.Reader) {
	isEmpty := s.size == 0 && s.inFolder && s.namedAsTranscript() && !codexhome.Transcript(s.path).HasOriginal()
	if (!isEmpty && !transcript.EndsInTornLine()) || rollout.MayBeWriting(s.modified) {
		return
	}
	for _, part := range transcript.Cut(s.modified) {
		f.AddTranscript(&part)
	}
}

func (f *fileReader) readTranscript(text *bufio.Reader) (err error) {
	for err == nil {
		_, err = f.transcript.Read(text)
		f.takeParts()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (f *fileReader) takeParts() {
	parts := f.transcript.Take()
	for i := range parts {
		f.sink.AddTranscript(&parts[i])
		f.codexRecords += parts[i].Records()
		f.torn = f.torn || parts[i].Damaged
	}
}
