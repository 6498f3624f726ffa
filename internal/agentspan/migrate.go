package agentspan

import (
	"encoding/json"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// The files named migrate*.go hold all that is known of earlier versions of the stored format.
// They call today's code. Today's code uses only the credit type from them.
//
//	Version  Encoding                            Converted by
//	1        JSON, with records of its own       MigrateV1, a whole tenant at a time
//	2, 3     JSON, with fewer of today's fields  MigrateRecord
//	4        CBOR, with the fields of 3          MigrateRecord
//
// Each converts straight to today's version, so a new version must extend both.

// MigrateRecord converts a record of version 2, 3 or 4 to today's format.
func MigrateRecord(version int, value []byte) ([]byte, error) {
	unmarshal := json.Unmarshal
	if version == 4 {
		unmarshal = decoder.Unmarshal
	}
	var r storedRecord
	if err := unmarshal(value, &r); err != nil {
		return nil, err
	}
	// Before version 5, every turn counted as begun here, and its spans named it by its own ID.
	if r.Turn != nil {
		r.Turn.Opened = true
		r.Turn.SpanID = r.Turn.ID
	}
	return encoder.Marshal(r)
}

// credit is usage that version 1 emitted for an agent in no particular turn, and that no log has shown since.
// The agent's later logs are set against it, so that the usage does not count twice. Only MigrateV1 grants credit,
// but what is left is stored with the agent in every later version, and so outlives the migration.
type credit struct{ tokens event.Tokens }

// spend returns the part of a log's usage that the credit does not cover.
func (c *credit) spend(logged event.Tokens) event.Tokens {
	uncovered := logged.Beyond(c.tokens)
	c.tokens = c.tokens.Beyond(logged)
	return uncovered
}
