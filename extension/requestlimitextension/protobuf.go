package requestlimitextension

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is a type of OTLP message that has a list in it, at any depth.
type message uint8

const (
	opaque message = iota
	logsRequest
	resourceLogs
	scopeLogs
	logRecord
	tracesRequest
	resourceSpans
	scopeSpans
	span
	spanEvent
	spanLink
	resource
	entityRef
	scope
	keyValue
	anyValue
	arrayValue
	keyValueList
)

type field struct {
	holds  message
	isList bool
}

func one(m message) field  { return field{holds: m} }
func list(m message) field { return field{holds: m, isList: true} }

// schema tells a nested message from text, which the wire format does not.
// Field 1000 has left OTLP, but the receiver still decodes it.
var schema = [...]map[protowire.Number]field{
	logsRequest:   {1: list(resourceLogs)},
	resourceLogs:  {1: one(resource), 2: list(scopeLogs), 1000: list(scopeLogs)},
	scopeLogs:     {1: one(scope), 2: list(logRecord)},
	logRecord:     {5: one(anyValue), 6: list(keyValue)},
	tracesRequest: {1: list(resourceSpans)},
	resourceSpans: {1: one(resource), 2: list(scopeSpans), 1000: list(scopeSpans)},
	scopeSpans:    {1: one(scope), 2: list(span)},
	span:          {9: list(keyValue), 11: list(spanEvent), 13: list(spanLink)},
	spanEvent:     {3: list(keyValue)},
	spanLink:      {4: list(keyValue)},
	resource:      {1: list(keyValue), 3: list(entityRef)},
	entityRef:     {3: list(opaque), 4: list(opaque)},
	scope:         {3: list(keyValue)},
	keyValue:      {2: one(anyValue)},
	anyValue:      {5: one(arrayValue), 6: one(keyValueList)},
	arrayValue:    {1: list(anyValue)},
	keyValueList:  {1: list(keyValue)},
}

var errMalformed = errors.New("the request is not valid protobuf")

// protobufOf returns the way to count the signal that a URL path or a Go type
// names. Other signals are not counted.
func protobufOf(name string) func(*counter) error {
	root := opaque
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "logs"):
		root = logsRequest
	case strings.Contains(name, "trace"):
		root = tracesRequest
	}
	return func(c *counter) error {
		for {
			if _, err := c.source.Peek(1); errors.Is(err, io.EOF) {
				return nil
			}
			if err := c.field(root, 0); errors.Is(err, io.EOF) {
				return errMalformed
			} else if err != nil {
				return err
			}
		}
	}
}

// field reads one field of a message.
func (c *counter) field(of message, depth int) error {
	tag, err := binary.ReadUvarint(c)
	if err != nil {
		return err
	}
	switch number, wireType := protowire.DecodeTag(tag); {
	case number < protowire.MinValidNumber:
		return errMalformed
	case wireType == protowire.VarintType:
		_, err = binary.ReadUvarint(c)
		return err
	case wireType == protowire.Fixed32Type:
		return c.skip(4)
	case wireType == protowire.Fixed64Type:
		return c.skip(8)
	case wireType == protowire.BytesType:
		return c.nested(schema[of][number], depth+1)
	}
	return errMalformed
}

// nested reads a field that starts with its length.
func (c *counter) nested(f field, depth int) error {
	length, err := binary.ReadUvarint(c)
	switch {
	case err != nil:
		return err
	case length > math.MaxInt32:
		return errMalformed
	case depth > maxDepth:
		return errTooDeep
	case f.isList:
		err = c.addItem()
	}
	if err == nil && f.holds == opaque {
		return c.skip(int(length))
	}
	for end := c.offset + int64(length); err == nil && c.offset < end; {
		err = c.field(f.holds, depth)
	}
	return err
}

// ReadByte implements io.ByteReader.
func (c *counter) ReadByte() (byte, error) {
	c.offset++
	return c.source.ReadByte()
}

func (c *counter) skip(length int) error {
	c.offset += int64(length)
	_, err := c.source.Discard(length)
	return err
}
