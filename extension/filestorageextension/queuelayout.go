package filestorageextension

import (
	"encoding/binary"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/component"
	"google.golang.org/protobuf/encoding/protowire"
)

// This file has all that we know of how the Collector's sending queue lays out what it stores.
// TestTheStockQueueHasTheLayoutThatWeKnow fails if an upgrade of the Collector changes it.
//
// Each item is under its number in decimal, and one more key has the index:
//
//	key       "0"   "1"   "2"   "3"   "4"   "5"   "6"      "qmv0"
//	               ┌───┐       ┌───┐ ┌───┐ ┌───┐          ┌───────────────────┐
//	value          │ x │       │ x │ │ x │ │ x │          │ dispatched: 1, 3  │
//	               └───┘       └───┘ └───┘ └───┘          │ next: 4           │
//	                 ▲           ▲     ▲           ▲      │ end: 6, and sizes │
//	                 └dispatched─┘    next        end     └───────────────────┘
//
// The items 0 and 2 have been exported and deleted. The queue reads at next, and adds at end.
const (
	indexKey = "qmv0"

	// The index is a message of Protocol Buffers.
	nextField       = 3 // fixed64
	dispatchedField = 5 // packed fixed64
)

// isQueue reports whether a client is for a sending queue, which names it after its signal.
func (o owner) isQueue() bool {
	signals := []string{"traces", "metrics", "logs", "profiles"}
	return o.kind == component.KindExporter && slices.Contains(signals, o.name)
}

// itemNumber is an item's place in a queue.
type itemNumber uint64

func (n itemNumber) key() string { return strconv.FormatUint(uint64(n), 10) }

func parseItemKey(key string) (n itemNumber, isItem bool) {
	number, err := strconv.ParseUint(key, 10, 64)
	return itemNumber(number), err == nil
}

// queueIndex says which items a queue has.
type queueIndex struct {
	// next is the first item that has not been read.
	next itemNumber
	// dispatched is the items before next whose export has not ended.
	dispatched []itemNumber
	// others is the remaining fields, as they were encoded: the queue's end and its sizes.
	others []byte
}

func parseQueueIndex(message []byte) (queueIndex, error) {
	var index queueIndex
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return queueIndex{}, protowire.ParseError(size)
		}
		field := message[:size]
		value := field[protowire.SizeTag(number):]
		switch {
		case number == nextField && kind == protowire.Fixed64Type:
			index.next = itemNumber(binary.LittleEndian.Uint64(value))
		case number == dispatchedField && kind == protowire.BytesType:
			packed, _ := protowire.ConsumeBytes(value) // ConsumeField has checked it.
			index.dispatched = appendUnpacked(index.dispatched, packed)
		default:
			index.others = append(index.others, field...)
		}
		message = message[size:]
	}
	return index, nil
}

// appendUnpacked appends the numbers in a packed field of fixed64.
func appendUnpacked(numbers []itemNumber, packed []byte) []itemNumber {
	const numberBytes = 8
	for len(packed) >= numberBytes {
		numbers = append(numbers, itemNumber(binary.LittleEndian.Uint64(packed)))
		packed = packed[numberBytes:]
	}
	return numbers
}

func (index queueIndex) marshal() []byte {
	message := slices.Clone(index.others)
	message = protowire.AppendTag(message, nextField, protowire.Fixed64Type)
	message = protowire.AppendFixed64(message, uint64(index.next))
	var packed []byte
	for _, n := range index.dispatched {
		packed = protowire.AppendFixed64(packed, uint64(n))
	}
	message = protowire.AppendTag(message, dispatchedField, protowire.BytesType)
	return protowire.AppendBytes(message, packed)
}
