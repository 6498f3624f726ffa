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

// The first release had no database: it kept telemetry as OTLP/JSON lines, written by the Collector's file exporter.
// This file imports those. Nothing else in the package depends on it.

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
		fileProgress := func(read int64) { progress(done+min(read, file.size), total) }
		if err := im.read(ctx, file, fileProgress); err != nil {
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

type legacyFile struct {
	path, name string
	size       int64
	// imported is how far earlier calls have come.
	imported jsonlines.Checkpoint
}

// isUnchanged is false once another file has the name, as after rotation.
func (f legacyFile) isUnchanged() bool {
	return readDocuments(f, func(*jsonlines.Reader) error { return nil }) == nil
}

// unfinished lists the files that have something new. They are ordered by name, which puts rotated files in order and before the last.
func (im *importer) unfinished(ctx context.Context, dir string) (files []legacyFile, err error) {
	entries, err := os.ReadDir(dir)
	if IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		im.skip(dir, err)
	}
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		file := legacyFile{path: filepath.Join(dir, entry.Name()), name: entry.Name()}
		info, err := os.Stat(file.path)
		if err != nil {
			im.skip(file.path, err)
			continue
		}
		file.size = info.Size()
		var finishedSize int64
		err = im.store.read(ctx, func(t *transaction) {
			for scan := range t.rows(`SELECT position, crc, size FROM import WHERE file = ?`, file.name) {
				scan(&file.imported.Offset, &file.imported.CRC, &finishedSize)
			}
		})
		if err != nil {
			return nil, err
		}
		if file.size != finishedSize {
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
func readDocuments(f legacyFile, read func(*jsonlines.Reader) error) error {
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

// read imports the rest of one file. It returns an error only if the history fails.
func (im *importer) read(ctx context.Context, file legacyFile, progress func(int64)) error {
	im.Files++
	if !file.isUnchanged() {
		err := im.store.write(ctx, func(t *transaction) {
			t.exec(`DELETE FROM import WHERE file = ? AND crc = ?`, file.name, file.imported.CRC)
		})
		if err != nil {
			return err
		}
		file.imported = jsonlines.Checkpoint{}
	}
	f := fileImport{
		importer:  im,
		name:      file.name,
		progress:  progress,
		committed: file.imported.Offset,
		reached:   file.imported,
	}
	readErr := readDocuments(file, func(documents *jsonlines.Reader) error { return f.readAll(ctx, documents) })
	if f.storeErr != nil {
		return f.storeErr
	}
	if readErr != nil {
		im.skip(file.path, readErr)
	}
	// What the system refused may be readable next time. What is damaged will not be.
	_, wasRefused := errors.AsType[*fs.PathError](readErr)
	if wasRefused {
		return f.commit(ctx, notFinished)
	}
	return f.commit(ctx, file.size)
}

// notFinished stands in for the size of a file whose end has not been reached.
const notFinished = 0

// fileImport is the import of one file. Its lines have the text from committed to reached.
type fileImport struct {
	*importer
	name      string
	progress  func(int64)
	lines     lineBuffer
	committed int64
	reached   jsonlines.Checkpoint
	// storeErr is a failure of the history, and not of the file.
	storeErr error
}

// readAll commits after each importStep, and leaves the last lines for the caller to commit. It returns only the file's errors.
func (f *fileImport) readAll(ctx context.Context, documents *jsonlines.Reader) error {
	for f.storeErr == nil {
		document, err := documents.Next()
		f.reached = documents.Checkpoint()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", document.Line, err)
		}
		f.lines.add(document)
		if f.reached.Offset-f.committed >= importStep {
			f.storeErr = f.commit(ctx, notFinished)
		}
	}
	return nil
}

// commit stores the lines and the position after them in one transaction.
func (f *fileImport) commit(ctx context.Context, finishedSize int64) error {
	err := f.store.write(ctx, func(t *transaction) {
		// Another process may be importing too, and be ahead.
		isFurthest := t.finds(`
			INSERT INTO import VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET position = ?2, crc = ?3, size = ?4
			WHERE position < ?2 OR (position = ?2 AND size != ?4) RETURNING 1`, f.name, f.reached.Offset, f.reached.CRC, finishedSize)
		if isFurthest {
			t.file(f.lines.batch)
			t.markLost(f.lines.lost())
		}
	})
	f.BrokenLines += f.lines.brokenLines
	f.lines = lineBuffer{}
	f.committed = f.reached.Offset
	f.progress(f.committed)
	return err
}
