package history

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	mark
}

// mark is a place in a file, with the checksum of the text before it.
type mark struct {
	position int64
	crc      uint32
}

// isIn is false once another file has the name, as after rotation.
func (m mark) isIn(path string) bool {
	sum := crc32.NewIEEE()
	err := readText(path, func(text io.Reader) error {
		_, err := io.CopyN(sum, text, m.position)
		return err
	})
	return err == nil && sum.Sum32() == m.crc
}

// unfinished lists files by name, which puts rotated ones in order and before the last.
func (im *importer) unfinished(ctx context.Context, dir string) (files []importFile, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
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
				scan(&file.position, &file.crc, &finishedAt)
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

// readText unpacks a file that its owner has gzipped.
func readText(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	if !strings.HasSuffix(path, ".gz") {
		return read(file)
	}
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	return read(text)
}

// read returns an error only if the history fails.
func (im *importer) read(ctx context.Context, file importFile, progress func(int64)) (storeErr error) {
	im.Files++
	if !file.isIn(file.path) {
		if err := im.store.write(ctx, func(t *transaction) { t.exec(`DELETE FROM import WHERE file = ? AND crc = ?`, file.name, file.crc) }); err != nil {
			return err
		}
		file.mark = mark{}
	}
	var step jsonLines
	committed, position, crc := file.position, file.position, file.crc
	commit := func(finishedAt int64) {
		storeErr = im.store.write(ctx, func(t *transaction) {
			// Another process may be importing too, and be ahead.
			if t.number(`
				INSERT INTO import VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET position = ?2, crc = ?3, size = ?4
				WHERE position < ?2 OR (position = ?2 AND size != ?4) RETURNING 1`, file.name, position, crc, finishedAt) == 1 {
				t.file(step.batch)
				t.markLost(step.lost())
			}
		})
		im.BrokenLines += step.broken
		step, committed = jsonLines{}, position
		progress(position)
	}
	readErr := readText(file.path, func(text io.Reader) error {
		if _, err := io.CopyN(io.Discard, text, position); err != nil {
			return err
		}
		lines := bufio.NewScanner(text)
		lines.Buffer(make([]byte, 1<<20), maxImportLine)
		lines.Split(linesWithEnds)
		for storeErr == nil && lines.Scan() {
			line := lines.Bytes()
			step.add(line)
			// A last line with no end is read again if the file grows.
			if line[len(line)-1] == '\n' {
				position, crc = position+int64(len(line)), crc32.Update(crc, crc32.IEEETable, line)
			}
			if position-committed >= importStep {
				commit(0)
			}
		}
		return lines.Err()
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

func linesWithEnds(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n') + 1
	if atEOF {
		end = cmp.Or(end, len(data))
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
