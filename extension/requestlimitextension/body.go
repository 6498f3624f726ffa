package requestlimitextension

import (
	"io"
	"sync"
)

const (
	// chunkBytes is how much of a body is read before room is claimed for it. Most exports are smaller.
	chunkBytes = 256 << 10
	// firstReadBytes is all that a sender is given before it has sent anything.
	firstReadBytes = 4 << 10
	// maxPooledBytes is enough for Codex's batches of 4,096 spans.
	maxPooledBytes = 2 << 20
)

// buffer is a chunk or a whole body. Chunks have a pool of their own, so that a stalled sender pins no more than chunkBytes.
type buffer struct {
	bytes []byte
	pool  *sync.Pool
}

var chunkPool, bodyPool sync.Pool

func emptyBuffer(pool *sync.Pool, capacity int) *buffer {
	b, _ := pool.Get().(*buffer)
	if b == nil {
		b = &buffer{pool: pool}
	}
	if cap(b.bytes) < capacity {
		b.bytes = make([]byte, 0, capacity)
	}
	b.bytes = b.bytes[:0]
	return b
}

// newBody returns an empty buffer with room for that many bytes.
func newBody(size int) *buffer {
	if size > maxPooledBytes {
		return &buffer{bytes: make([]byte, 0, size)}
	}
	return emptyBuffer(&bodyPool, size)
}

// free ends the use of the buffer. A large one is let go at once, whoever still refers to the buffer.
func (b *buffer) free() {
	if b.pool != nil {
		b.pool.Put(b)
		return
	}
	size := cap(b.bytes)
	b.bytes = nil
	reclaim(size)
}

// readChunk reads chunkBytes, or else the rest. The first chunk of a body grows as its bytes come.
func readChunk(from io.Reader, isFirst bool) (chunk *buffer, isLast bool, err error) {
	capacity := chunkBytes
	if isFirst {
		capacity = firstReadBytes
	}
	chunk = emptyBuffer(&chunkPool, capacity)
	for len(chunk.bytes) < chunkBytes {
		filled := len(chunk.bytes)
		if filled == cap(chunk.bytes) {
			chunk.bytes = append(make([]byte, 0, 2*filled), chunk.bytes...)
		}
		n, err := from.Read(chunk.bytes[filled:cap(chunk.bytes)])
		chunk.bytes = chunk.bytes[:filled+n]
		if err == io.EOF {
			return chunk, true, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
	return chunk, false, nil
}

// join returns the body that the chunks make up, and ends their use.
func join(chunks []*buffer) *buffer {
	if len(chunks) == 1 {
		return chunks[0]
	}
	size := 0
	for _, chunk := range chunks {
		size += len(chunk.bytes)
	}
	body := newBody(size)
	for _, chunk := range chunks {
		body.bytes = append(body.bytes, chunk.bytes...)
		// The pool would keep a large body's chunks alive through the next garbage collection.
		if size <= maxPooledBytes {
			chunk.free()
		}
	}
	clear(chunks)
	reclaim(size)
	return body
}
