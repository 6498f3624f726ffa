package rollout

import (
	"encoding/binary"
	"strings"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// line is one record. Asking for a field reads it only as far as that field.
type line string

// asLine spares a copy of each line and field. Whatever is kept of one must be cloned, as name does.
func asLine(text []byte) line { return line(unsafe.String(unsafe.SliceData(text), len(text))) }

const (
	// maxCheckedBytes is the length up to which a line is checked whole. Any line with usage is shorter.
	maxCheckedBytes = 8 << 10
	// openingBytes is how much is read of a line that holds a tool's output.
	openingBytes = 1 << 10
)

func (l line) get(path string) gjson.Result { return gjson.Get(string(l), path) }

func (l line) isWhole() bool {
	if len(l) > maxCheckedBytes {
		return l[len(l)-1] == '}'
	}
	return gjson.Valid(string(l))
}

// getRare is get for a field that most records lack. To search the text for its name is far quicker than to read the record.
func (l line) getRare(field string) gjson.Result {
	if !strings.Contains(string(l), field+`"`) {
		return gjson.Result{}
	}
	return l.get("payload." + field)
}

func (l line) opening() line { return l.cut(openingBytes) }

// cut closes the string that it cuts. The spaces end any escape.
func (l line) cut(length int) line {
	if len(l) <= length {
		return l
	}
	return l[:length] + `      "`
}

func (l line) time() event.Time { return parseTime(l.get("timestamp")) }

// parseTime returns 0 for what is no time from 1970 to 2200.
func parseTime(value gjson.Result) event.Time {
	at, err := time.Parse(time.RFC3339Nano, value.Str)
	if err != nil || at.Unix() < 0 || at.Unix() >= maxSeconds {
		return 0
	}
	return toTime(float64(at.Unix())) + event.Time(at.Nanosecond())
}

// maxSeconds is in the year 2200, and within what a Time holds.
const maxSeconds = 7_258_118_400

func toTime(seconds float64) event.Time {
	return event.Time(min(max(0, seconds), maxSeconds)) * event.Time(time.Second)
}

// name returns a value that can serve as an ID or a name, or "". It keeps no hold on the line.
func name[Name ~string](value gjson.Result) Name {
	return Name(strings.Clone(codex.ValidID(value.Str)))
}

func readTokens(usage gjson.Result) (tokens event.Tokens, hasCacheWrites bool) {
	usage.ForEach(func(key, value gjson.Result) bool {
		switch count := max(0, value.Int()); key.Str {
		case "input_tokens":
			tokens.Input = count
		case "cached_input_tokens":
			tokens.Cached = count
		case "cache_write_input_tokens":
			tokens.CacheWrite = count
			hasCacheWrites = true
		case "output_tokens":
			tokens.Output = count
		case "reasoning_output_tokens":
			tokens.Reasoning = count
		}
		return true
	})
	return tokens, hasCacheWrites
}

// keyOf is part of the stored format: a file that is read again must give the same keys.
func keyOf(id string, tokens event.Tokens, serial int64) Key {
	text := append(make([]byte, 0, 128), id...)
	for _, n := range [...]int64{tokens.Input, tokens.Cached, tokens.Output, serial} {
		text = binary.BigEndian.AppendUint64(text, uint64(n))
	}
	return Key(xxhash.Sum64(text))
}

// FileKey gives Part.File from a file's name. It is part of the stored format.
func FileKey(name string) Key { return Key(xxhash.Sum64String(name)) }

// IsRecord reports whether a text starts like a line of a transcript.
func IsRecord(text []byte) bool { return asLine(text).isRecord() }

func (l line) isRecord() bool {
	if !strings.HasPrefix(string(l), "{") {
		return false
	}
	kind := l.get("type")
	if kind.Str == "session_meta" {
		return true
	}
	if l.get("timestamp").Type != gjson.String {
		return false
	}
	if kind.Type == gjson.String && l.get("payload").IsObject() {
		return true
	}
	// The oldest transcripts begin with a header that has no type and no payload.
	return l.get("id").Exists() && l.get("instructions").Exists()
}
