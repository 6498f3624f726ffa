package history

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file has the forms in which records are stored: records → batch → compressedBatch, which is a row of the table `chunk`.

// batch is any number of records, encoded and not compressed. They may be of several bundles.
type batch struct {
	// logs and spans are OTLP protobuf.
	logs  []byte
	spans []byte
	// transcripts is a CBOR sequence of rollout.Part.
	transcripts []byte
}

func (b batch) size() int { return len(b.logs) + len(b.spans) + len(b.transcripts) }

// add relies on protobuf's rule that two messages in a row are one, with the lists of both.
func (b *batch) add(more batch) {
	b.logs = append(b.logs, more.logs...)
	b.spans = append(b.spans, more.spans...)
	b.transcripts = append(b.transcripts, more.transcripts...)
}

// decode returns the batch's telemetry. Its transcripts are for decodeParts.
func (b batch) decode() (records, error) {
	logs, logsErr := new(plog.ProtoUnmarshaler).UnmarshalLogs(b.logs)
	spans, spansErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(b.spans)
	if err := errors.Join(logsErr, spansErr); err != nil {
		return newRecords(), fmt.Errorf("%w: %w", errDamaged, err)
	}
	return records{logs, spans}, nil
}

func decodeParts(sequence []byte) (parts []rollout.Part, err error) {
	for len(sequence) > 0 {
		var part rollout.Part
		sequence, err = cborDecoder().UnmarshalFirst(sequence, &part)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// compressedBatch is a batch in zstd, whose checksums notice damage that SQLite would not.
type compressedBatch batch

func (b batch) compress() compressedBatch {
	return compressedBatch{logs: compress(b.logs), spans: compress(b.spans), transcripts: compress(b.transcripts)}
}

func (c compressedBatch) decompress() (batch, error) {
	logs, logsErr := decompress(c.logs)
	spans, spansErr := decompress(c.spans)
	transcripts, transcriptsErr := decompress(c.transcripts)
	if err := errors.Join(logsErr, spansErr, transcriptsErr); err != nil {
		return batch{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return batch{logs, spans, transcripts}, nil
}

func compress(plain []byte) []byte { return compressor().EncodeAll(plain, nil) }

func decompress(compressed []byte) ([]byte, error) { return decompressor().DecodeAll(compressed, nil) }

// The constructors fail only with invalid options.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	})
	// A folder's name need not be UTF-8.
	cborDecoder = sync.OnceValue(func() cbor.DecMode {
		decoder, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
		return decoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)
