package requestlimitextension

import (
	"errors"
	"fmt"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

const maxDepth = 1000

var (
	errTooDeep   = fmt.Errorf("the request nests more than %d levels deep", maxDepth)
	errMalformed = errors.New("the request is not valid protobuf")
	errTooMany   = errors.New("the request has too many items")
)

// scanner goes over a request once, without decoding it. It counts the list items and may judge the records.
type scanner struct {
	items, maxItems int64

	// judging fills in unused for each record in turn. unusedItems are in those.
	judging     bool
	unused      []bool
	unusedItems int64
	judge       judge
}

// scanners keep their judges' verdicts from one request to the next.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(maxItems int64, judging bool) *scanner {
	s := scanners.Get().(*scanner)
	*s = scanner{maxItems: maxItems, judging: judging, unused: s.unused[:0], judge: s.judge}
	return s
}

func (s *scanner) json(request []byte) error {
	items, depth := jsonlines.Measure(request)
	s.items = int64(items)
	switch {
	case depth > maxDepth:
		return errTooDeep
	case s.items > s.maxItems:
		return errTooMany
	}
	return nil
}

// protobuf fails at whatever the receiver's decoder would, so that no fault is skipped along with a record.
func (s *scanner) protobuf(of message, data []byte, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	for len(data) > 0 {
		number, wire, value, size := cutField(data)
		f := of.field(number)
		hasWrongType := f.known && wire != f.wire
		hasWrongSize := f.size != 0 && len(value) != 0 && len(value) != int(f.size)
		if size == 0 || hasWrongType || hasWrongSize {
			return errMalformed
		}
		if f.isList {
			s.items++
			if s.items > s.maxItems {
				return errTooMany
			}
		}
		var err error
		switch {
		case f.holds == keyValue:
			key := plainKey(value)
			if key == nil {
				key = keyOf(value)
				err = s.protobuf(keyValue, value, depth+1)
			}
			if s.judging && f.role == attribute && !s.judge.abstains {
				switch bearing := codex.BearingOf(key); {
				case bearing == codex.Decides:
					s.judge.add(data[:size])
				case bearing == codex.Marks, bearing == codex.MarksSpan && of == span:
					s.judge.abstains = true
				}
			}
		case s.judging && f.role != 0:
			err = s.outline(f, data[:size], value, depth+1)
		case f.holds != opaque:
			err = s.protobuf(f.holds, value, depth+1)
		}
		data = data[size:]
		if err != nil {
			return err
		}
	}
	return nil
}

// outline scans a field that the judge has to know of.
func (s *scanner) outline(f *field, whole, value []byte, depth int) (err error) {
	header := whole[:len(whole)-len(value)]
	switch f.role {
	case group:
		return s.protobuf(f.holds, value, depth)
	case record:
		before := s.items - 1
		s.judge.begin(f.holds)
		err = s.protobuf(f.holds, value, depth)
		if err != nil {
			return err
		}
		unused := !s.judge.isUsed()
		s.unused = append(s.unused, unused)
		if unused {
			s.unusedItems += s.items - before
		}
	case event:
		end := s.judge.nest(header)
		err = s.protobuf(f.holds, value, depth)
		s.judge.unnest(header, end)
	case body:
		s.judge.abstains = s.judge.abstains || holdsMap(value)
		err = s.protobuf(f.holds, value, depth)
	case spanContext:
		s.judge.addID(header, value)
	default:
		s.judge.add(whole)
	}
	return err
}

// keyOf takes the last, as the decoder does.
func keyOf(pair []byte) (key []byte) {
	for number, value := range fieldsOf(pair) {
		if number == 1 {
			key = value
		}
	}
	return key
}

func holdsMap(value []byte) bool {
	for number := range fieldsOf(value) {
		if anyValue.field(number).holds == keyValueList {
			return true
		}
	}
	return false
}
