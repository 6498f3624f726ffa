package history

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

const (
	// importStep is how much JSON is imported in one transaction.
	importStep = 8 << 20
	// maxImportLine is twice the largest request that the built-in config has taken.
	maxImportLine = 512 << 20
)

// Imported tells what one call of Import did.
type Imported struct {
	// Files counts those that had something new.
	Files int
	// BrokenLines counts the lines that were not whole. The whole records in them are imported.
	BrokenLines int
	// Unreadable counts the files that could not be read to their end.
	Unreadable int
}

// Import adds the OTLP/JSON lines that a file exporter wrote in a folder, as
// far as no earlier call has, and changes nothing there. It tells progress how
// many bytes of how many it has read. A file that cannot be read gets a warning.
func (s *Store) Import(ctx context.Context, dir string, progress func(done, total int64)) (Imported, error) {
	im := importer{store: s}
	files, err := im.unfinished(ctx, dir)
	if err != nil {
		return im.Imported, err
	}
	var done, total int64
	for _, file := range files {
		total += file.size
	}
	for _, file := range files {
		progress(done, total)
		if err := im.read(ctx, file, func(read int64) { progress(done+min(read, file.size), total) }); err != nil {
			return im.Imported, err
		}
		done += file.size
	}
	return im.Imported, nil
}

type importer struct {
	Imported
	store *Store
}

type importFile struct {
	path, name string
	size       int64
	// imported is how far earlier calls have come.
	imported jsonlines.Checkpoint
}

// isUnchanged is false once another file has the name, as after rotation.
func (f importFile) isUnchanged() bool {
	return readDocuments(f, func(*jsonlines.Reader) error { return nil }) == nil
}

// unfinished lists files by name, which puts rotated ones in order and before the last.
func (im *importer) unfinished(ctx context.Context, dir string) (files []importFile, err error) {
	entries, err := os.ReadDir(dir)
	if IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		im.skip(dir, err)
	}
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file := importFile{path: filepath.Join(dir, entry.Name()), name: entry.Name()}
		info, err := os.Stat(file.path)
		if err != nil {
			im.skip(file.path, err)
			continue
		}
		var finishedAt int64
		if err := im.store.read(ctx, func(t *transaction) {
			for scan := range t.rows(`SELECT position, crc, size FROM import WHERE file = ?`, file.name) {
				scan(&file.imported.Offset, &file.imported.CRC, &finishedAt)
			}
		}); err != nil {
			return nil, err
		}
		if file.size = info.Size(); file.size != finishedAt {
			files = append(files, file)
		}
	}
	return files, nil
}

func (im *importer) skip(path string, err error) {
	im.Unreadable++
	im.store.warn(fmt.Sprintf("%s is not imported whole: %v", path, err))
}

// readDocuments passes on what follows the part of a file that is imported.
func readDocuments(f importFile, read func(*jsonlines.Reader) error) error {
	file, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	text, err := jsonlines.Decode(file)
	if err != nil {
		return err
	}
	documents := jsonlines.NewReader(text, maxImportLine)
	if !documents.Resume(f.imported) {
		return errors.New("it has changed since the import began")
	}
	return read(documents)
}

// read returns an error only if the history fails.
func (im *importer) read(ctx context.Context, file importFile, progress func(int64)) (storeErr error) {
	im.Files++
	if !file.isUnchanged() {
		if err := im.store.write(ctx, func(t *transaction) {
			t.exec(`DELETE FROM import WHERE file = ? AND crc = ?`, file.name, file.imported.CRC)
		}); err != nil {
			return err
		}
		file.imported = jsonlines.Checkpoint{}
	}
	var step jsonLines
	committed, reached := file.imported.Offset, file.imported
	commit := func(finishedAt int64) {
		storeErr = im.store.write(ctx, func(t *transaction) {
			// Another process may be importing too, and be ahead.
			if t.number(`
				INSERT INTO import VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET position = ?2, crc = ?3, size = ?4
				WHERE position < ?2 OR (position = ?2 AND size != ?4) RETURNING 1`, file.name, reached.Offset, reached.CRC, finishedAt) == 1 {
				t.file(step.batch)
				t.markLost(step.lost())
			}
		})
		im.BrokenLines += step.broken
		step, committed = jsonLines{}, reached.Offset
		progress(committed)
	}
	readErr := readDocuments(file, func(documents *jsonlines.Reader) error {
		for storeErr == nil {
			document, err := documents.Next()
			if reached = documents.Checkpoint(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return fmt.Errorf("line %d: %w", document.Line, err)
			}
			if step.add(document); reached.Offset-committed >= importStep {
				commit(0)
			}
		}
		return nil
	})
	if storeErr != nil {
		return storeErr
	}
	if readErr != nil {
		im.skip(file.path, readErr)
	}
	// What the system refused may be readable next time. What is damaged will not be.
	if _, refused := errors.AsType[*fs.PathError](readErr); refused {
		commit(0)
	} else {
		commit(file.size)
	}
	return storeErr
}
