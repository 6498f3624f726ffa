package filestorageextension

import "encoding/binary"

// This is version 2 of bbolt's format, as far as boltcheck.go needs it. Sizes are in bytes, and numbers are in the
// machine's byte order. A key's offset counts from the start of its element, and a leaf's value follows its key.
//
//	page              │ number (8) │ kind (2) │ elements (2) │ overflow pages (4) │ element │ ... │ keys and values │
//	branch's element  │ key's offset (4) │ key's size (4) │ child page (8) │
//	leaf's element    │ flags (4) │ key's offset (4) │ key's size (4) │ value's size (4) │
//	bucket's value    │ root page (8) │ counter (8) │ a page, if the root is 0 │
const (
	minFileBytes      = 4 * 4096
	pageHeaderBytes   = 16
	elementBytes      = 16
	bucketHeaderBytes = 16

	branchPage = 1
	leafPage   = 2
	// bucketFlag marks a leaf's element whose value is a bucket.
	bucketFlag = 1
)

var boltOrder = binary.NativeEndian

type pageHeader struct {
	number   uint64
	kind     uint16
	elements int
	// overflowPages is how many of the following pages are a part of this one.
	overflowPages uint64
}

// parsePageHeader needs pageHeaderBytes at least.
func parsePageHeader(page []byte) pageHeader {
	return pageHeader{
		number:        boltOrder.Uint64(page),
		kind:          boltOrder.Uint16(page[8:]),
		elements:      int(boltOrder.Uint16(page[10:])),
		overflowPages: uint64(boltOrder.Uint32(page[12:])),
	}
}

// element is one key of a page.
type element struct {
	key      []byte
	isBranch bool
	// child is the page below a branch's element.
	child uint64
	// bucket is a leaf's value if that is a bucket, and otherwise nil.
	bucket []byte
}

// parsePage returns the elements of a branch or a leaf. It reports whether the page is one, with all of its elements in bounds.
func parsePage(page []byte) (elements []element, ok bool) {
	if len(page) < pageHeaderBytes {
		return nil, false
	}
	header := parsePageHeader(page)
	var parseElement func([]byte) (element, bool)
	switch {
	case header.kind == leafPage:
		parseElement = parseLeafElement
	case header.kind == branchPage && header.elements > 0:
		parseElement = parseBranchElement
	default:
		return nil, false
	}
	if len(page) < pageHeaderBytes+header.elements*elementBytes {
		return nil, false
	}
	for i := range header.elements {
		e, ok := parseElement(page[pageHeaderBytes+i*elementBytes:])
		if !ok {
			return nil, false
		}
		elements = append(elements, e)
	}
	return elements, true
}

// parseBranchElement takes a page from the start of the element on.
func parseBranchElement(rest []byte) (e element, ok bool) {
	keyAt := uint64(boltOrder.Uint32(rest))
	keySize := uint64(boltOrder.Uint32(rest[4:]))
	if keySize == 0 || keyAt+keySize > uint64(len(rest)) {
		return element{}, false
	}
	return element{
		key:      rest[keyAt:][:keySize],
		isBranch: true,
		child:    boltOrder.Uint64(rest[8:]),
	}, true
}

// parseLeafElement takes a page from the start of the element on.
func parseLeafElement(rest []byte) (e element, ok bool) {
	isBucket := boltOrder.Uint32(rest)&bucketFlag != 0
	keyAt := uint64(boltOrder.Uint32(rest[4:]))
	keySize := uint64(boltOrder.Uint32(rest[8:]))
	valueSize := uint64(boltOrder.Uint32(rest[12:]))
	valueAt := keyAt + keySize
	if keySize == 0 || valueAt+valueSize > uint64(len(rest)) {
		return element{}, false
	}
	e.key = rest[keyAt:][:keySize]
	if isBucket {
		if valueSize < bucketHeaderBytes {
			return element{}, false
		}
		e.bucket = rest[valueAt:][:valueSize]
	}
	return e, true
}

// parseBucket returns the number of a bucket's root page. If that is 0, the bucket is small and inlinePage is its only page.
func parseBucket(value []byte) (root uint64, inlinePage []byte) {
	return boltOrder.Uint64(value), value[bucketHeaderBytes:]
}
