package wrap

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// maxCopyBytes bounds the memory of the copies. Spans that come after that are still sent, and not kept.
const maxCopyBytes = 256 << 20

// spanCopies keeps spans in memory, as compressed lines of OTLP/JSON. Its zero value is empty, and it is safe for concurrent use.
type spanCopies struct {
	mu     sync.Mutex
	packed bytes.Buffer
	// packer is nil until the first span comes.
	packer *flate.Writer
}

// add cannot fail: the level is valid, every span has a JSON form, and a buffer takes all that it is given.
func (s *spanCopies) add(traces ptrace.Traces) {
	line, _ := new(ptrace.JSONMarshaler).MarshalTraces(traces)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.packed.Len() >= maxCopyBytes {
		return
	}
	if s.packer == nil {
		s.packer, _ = flate.NewWriter(&s.packed, flate.BestSpeed)
	}
	_, _ = s.packer.Write(append(line, '\n'))
}

// save writes the lines to a file, if there are any. No span may be added afterwards.
func (s *spanCopies) save(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.packer == nil {
		return nil
	}
	if err := errors.Join(s.packer.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, flate.NewReader(&s.packed)) //nolint:gosec // This process compressed it.
	return errors.Join(err, file.Close())
}
