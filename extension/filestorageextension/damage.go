package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt checks a file's pages as it opens it for writing, but on a goroutine
// where a panic cannot be recovered. So the same check is made here first. This
// is version 2 of its format, in the machine's byte order.
const (
	minFileBytes = 4 * 4096
	// A page has its number (8 bytes), type (2), count of elements (2) and of overflow pages (4).
	pageHeaderBytes = 16
	branchPage      = 1
	leafPage        = 2
	// A branch's element has its key's offset (4) and size (4), and a page number (8).
	// A leaf's has flags (4), its key's offset (4) and size (4), and its value's size (4).
	elementBytes = 16
	bucketFlag   = 1
	// A bucket's value has its root page (8) and a counter (8). With no root, a page follows.
	bucketHeaderBytes = 16
)

var (
	order       = binary.NativeEndian
	errCutShort = errors.New("the file is cut short")
)

// findDamage returns what is wrong with a file's content. A file that is
// missing, locked or unreadable has no damage: opening it tells the rest.
func findDamage(path string, lockTimeout time.Duration) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 {
		return nil
	}
	if info.Size() < minFileBytes {
		return errCutShort
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) {
		return err
	} else if err != nil {
		return nil
	}
	defer db.Close() //nolint:errcheck // It is only read.

	// Only now is the file at rest. A process that held its lock may have grown it meanwhile.
	content, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer content.Close() //nolint:errcheck // It is only read.
	info, err = content.Stat()
	if err != nil {
		return nil
	}
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return errCutShort
		}
		pageBytes := uint64(db.Info().PageSize)
		file := pageFile{content, pageBytes, make([]bool, uint64(tx.Size())/pageBytes)}
		return file.checkTree(uint64(tx.Cursor().Bucket().Root()), keyRange{ofBuckets: true})
	})
}

type pageFile struct {
	content   io.ReaderAt
	pageBytes uint64
	// reached has a place for each page in use.
	reached []bool
}

// keyRange is what a page may hold: keys from low to below high, if that is set.
type keyRange struct {
	low, high []byte
	// ofBuckets is set at the top. Within file_storage's bucket there is no other.
	ofBuckets bool
}

// checkTree checks a page and those below it.
func (f pageFile) checkTree(number uint64, allowed keyRange) error {
	page, err := f.read(number, 1)
	if err != nil {
		return err
	}
	if order.Uint64(page) != number {
		return fmt.Errorf("page %d was never written", number)
	}
	overflow, err := f.read(number+1, uint64(order.Uint32(page[12:])))
	if err != nil {
		return err
	}
	return f.checkPage(append(page, overflow...), allowed)
}

func (f pageFile) read(first, count uint64) ([]byte, error) {
	if pages := uint64(len(f.reached)); first > pages || count > pages-first {
		return nil, fmt.Errorf("page %d is out of bounds", first)
	}
	for number := first; number < first+count; number++ {
		if f.reached[number] {
			return nil, fmt.Errorf("page %d is used twice", number)
		}
		f.reached[number] = true
	}
	pages := make([]byte, count*f.pageBytes)
	_, err := f.content.ReadAt(pages, int64(first*f.pageBytes))
	return pages, err
}

func (f pageFile) checkPage(page []byte, allowed keyRange) error {
	elements, ok := parsePage(page)
	if !ok {
		return errors.New("a page is malformed")
	}
	for i, e := range elements {
		next := allowed.high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		var err error
		switch {
		case bytes.Compare(e.key, allowed.low) < 0 || (next != nil && bytes.Compare(e.key, next) >= 0):
			err = errors.New("keys are out of order")
		case e.isBranch:
			err = f.checkTree(e.child, keyRange{e.key, next, allowed.ofBuckets})
		case allowed.ofBuckets != (e.bucket != nil):
			err = errors.New("a page is out of place")
		case e.bucket != nil && order.Uint64(e.bucket) != 0:
			err = f.checkTree(order.Uint64(e.bucket), keyRange{})
		case e.bucket != nil:
			err = f.checkPage(e.bucket[bucketHeaderBytes:], keyRange{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type element struct {
	key      []byte
	isBranch bool
	child    uint64
	// bucket is a leaf's value, if that is a bucket.
	bucket []byte
}

func parsePage(page []byte) (elements []element, ok bool) {
	if len(page) < pageHeaderBytes {
		return nil, false
	}
	kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if (kind != leafPage && (kind != branchPage || count == 0)) || len(page) < pageHeaderBytes+count*elementBytes {
		return nil, false
	}
	for i := range count {
		rest := page[pageHeaderBytes+i*elementBytes:]
		field := func(n int) uint64 { return uint64(order.Uint32(rest[4*n:])) }
		flags, keyAt, keySize, valueSize := field(0), field(1), field(2), field(3)
		if kind == branchPage {
			flags, keyAt, keySize, valueSize = 0, field(0), field(1), 0
		}
		if keySize == 0 || keyAt+keySize+valueSize > uint64(len(rest)) || (flags&bucketFlag != 0 && valueSize < bucketHeaderBytes) {
			return nil, false
		}
		e := element{key: rest[keyAt:][:keySize], isBranch: kind == branchPage, child: order.Uint64(rest[8:])}
		if flags&bucketFlag != 0 {
			e.bucket = rest[keyAt+keySize:][:valueSize]
		}
		elements = append(elements, e)
	}
	return elements, true
}
