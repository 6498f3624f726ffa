package rollout

import (
	"strings"

	"github.com/tidwall/gjson"
)

// This file notes what enters a thread's context between two model calls, and what leaves it. It keeps sizes, and no text.

// Prelude is what a transcript shows between a model call and the one before it, apart from the tools' outputs. It is stored.
type Prelude struct {
	Break Break `json:"break,omitzero"`
	// MessageBytes is the size of the prompts, and of the messages from Codex and from other agents.
	MessageBytes int64 `json:"message_bytes,omitzero"`
}

// Break is a reason why a call's context is not the last call's with more at its end. The values are stored.
type Break uint8

// The breaks. The zero Break is none that a record shows.
const (
	// Compacted means that a summary has taken the place of the conversation.
	Compacted Break = iota + 1
	// Reverted means that the user has taken back the latest turns.
	Reverted
	// LinesLost means that nothing tells what happened.
	LinesLost
)

func (r *Reader) readRevert(line) { r.Usage.Prelude.Break = Reverted }

func (r *Reader) noteMessage(l line) { r.Usage.Prelude.MessageBytes += l.sizeOf("content") }

// beginAnswer gives the call that is under way all that came before it. Some releases write its usage only after later messages.
func (r *Reader) beginAnswer() {
	if !r.Usage.Answering {
		r.Usage.AnswersPrelude = r.Usage.Prelude
		r.Usage.Prelude = Prelude{}
	}
}

const (
	// imageBytes is the size of a text that takes about as many tokens as an image, whose own size says nothing of those.
	imageBytes = 4000
	// trailer begins what newer releases write after a record's text.
	trailer = `,"internal_chat_message_metadata_passthrough":`
)

// sizeOf measures the field that holds a record's text, as it is written. Most of a transcript
// is in such fields, so a plain text is not parsed: it is taken to be the payload's last field.
func (l line) sizeOf(field string) int64 {
	_, value, _ := strings.Cut(string(l), `"`+field+`":`)
	if strings.HasPrefix(value, "[") && strings.Contains(value, `"input_image"`) {
		return sizeOfParts(l.get("payload." + field))
	}
	endStart := max(0, len(value)-openingBytes)
	if at := strings.Index(value[endStart:], trailer); at >= 0 {
		return int64(endStart + at)
	}
	return int64(len(value))
}

func sizeOfParts(parts gjson.Result) (size int64) {
	for _, part := range parts.Array() {
		if part.Get("type").Str == "input_image" {
			size += imageBytes
		} else {
			size += int64(len(part.Raw))
		}
	}
	return size
}
