//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestOurCopyHasEveryRecordTypeOfCodexsSchema(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u := newUser(t, codex, oneCommand)
		u.expect(0, "codex app-server generate-internal-json-schema --out "+u.path("schema"))
		schema := gjson.Parse(u.read("schema/RolloutLine.json"))
		known := capture.RecordTypes(t)
		for prefix, union := range map[string]string{
			"":               "oneOf",
			"event_msg ":     "definitions.EventMsg.oneOf",
			"response_item ": "definitions.ResponseItem.oneOf",
			"item ":          "definitions.TurnItem.oneOf",
		} {
			variants := schema.Get(union).Array()
			require.NotEmpty(t, variants, "the schema has no %s", union)
			for _, variant := range variants {
				names := variant.Get("properties.type.enum").Array()
				require.NotEmpty(t, names, "a variant of %s has no type", union)
				for _, name := range names {
					assert.Contains(t, known, prefix+name.Str, "add it to testdata/record-types.txt")
				}
			}
		}
	})
}
