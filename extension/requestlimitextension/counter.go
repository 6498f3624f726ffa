package requestlimitextension

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

const (
	maxDepth   = 1000
	chunkBytes = 32 << 10
)

var errTooDeep = fmt.Errorf("the request nests more than %d levels deep", maxDepth)

// counter counts the list items of a request without decoding it.
type counter struct {
	source          *bufio.Reader
	offset          int64
	items, maxItems int64
}

func newCounter(request io.Reader, maxItems int64) *counter {
	return &counter{source: bufio.NewReaderSize(request, chunkBytes), maxItems: maxItems}
}

func (c *counter) addItem() error {
	if c.items++; c.items > c.maxItems {
		return fmt.Errorf("the request holds more than %d records, attributes and other list items: "+
			"send smaller batches, or raise max_items of the request_limit extension", c.maxItems)
	}
	return nil
}

// json leaves syntax to the receiver. Every item follows a bracket or a comma,
// and so does every member of an object, which then has a colon.
func (c *counter) json() error {
	depth, quoted, escaped := 0, false, false
	for {
		b, err := c.source.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case escaped:
			escaped = false
		case b == '"':
			quoted = !quoted
		case quoted:
			escaped = b == '\\'
		case b == '[' || b == '{':
			if depth++; depth > maxDepth {
				return errTooDeep
			}
			err = c.addItem()
		case b == ']' || b == '}':
			depth--
		case b == ',':
			err = c.addItem()
		case b == ':':
			c.items--
		}
		if err != nil {
			return err
		}
	}
}
