package filestorageextension

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt checks a file's pages as it opens the file for writing, but on a goroutine where a panic cannot be recovered.
// So the same check is made here first.

var errCutShort = errors.New("the file is cut short")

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
	}
	if err != nil {
		return nil
	}
	defer db.Close() //nolint:errcheck // It is only read.
	return findDamagedPage(db, path)
}

// findDamagedPage checks every page that is in use. It takes the file's size anew,
// because a process that held the lock before db was opened may have grown the file.
func findDamagedPage(db *bbolt.DB, path string) error {
	content, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer content.Close() //nolint:errcheck // It is only read.
	info, err := content.Stat()
	if err != nil {
		return nil
	}
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return errCutShort
		}
		pageBytes := uint64(db.Info().PageSize)
		file := pageFile{
			content:   content,
			pageBytes: pageBytes,
			reached:   make([]bool, uint64(tx.Size())/pageBytes),
		}
		root := uint64(tx.Cursor().Bucket().Root())
		return file.checkTree(root, keyRange{ofBuckets: true})
	})
}

// pageFile is a database whose tree of pages is being checked. In a sound one, no page is reached twice.
type pageFile struct {
	content   io.ReaderAt
	pageBytes uint64
	// reached tells, by number, which pages have been read.
	reached []bool
}

// keyRange is what a page may hold: keys from low on, and below high unless high is nil.
type keyRange struct {
	low, high []byte
	// ofBuckets is set for the tree at the top, whose values are all buckets. Within a bucket of file_storage there is no other.
	ofBuckets bool
}

func (r keyRange) contains(key []byte) bool {
	if bytes.Compare(key, r.low) < 0 {
		return false
	}
	return r.high == nil || bytes.Compare(key, r.high) < 0
}

// checkTree checks a page and the pages below it.
func (f pageFile) checkTree(number uint64, allowed keyRange) error {
	page, err := f.read(number, 1)
	if err != nil {
		return err
	}
	header := parsePageHeader(page)
	if header.number != number {
		return fmt.Errorf("page %d was never written", number)
	}
	overflow, err := f.read(number+1, header.overflowPages)
	if err != nil {
		return err
	}
	return f.checkPage(append(page, overflow...), allowed)
}

// read returns a run of pages, and marks them as reached.
func (f pageFile) read(first, count uint64) ([]byte, error) {
	total := uint64(len(f.reached))
	if first > total || count > total-first {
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
		beforeNext := allowed
		if i+1 < len(elements) {
			beforeNext.high = elements[i+1].key
		}
		if err := f.checkElement(e, beforeNext); err != nil {
			return err
		}
	}
	return nil
}

// checkElement checks an element and the pages below it.
func (f pageFile) checkElement(e element, allowed keyRange) error {
	if !allowed.contains(e.key) {
		return errors.New("keys are out of order")
	}
	if e.isBranch {
		allowed.low = e.key
		return f.checkTree(e.child, allowed)
	}
	isBucket := e.bucket != nil
	if isBucket != allowed.ofBuckets {
		return errors.New("a page is out of place")
	}
	if !isBucket {
		return nil
	}
	root, inlinePage := parseBucket(e.bucket)
	if root == 0 {
		return f.checkPage(inlinePage, keyRange{})
	}
	return f.checkTree(root, keyRange{})
}
