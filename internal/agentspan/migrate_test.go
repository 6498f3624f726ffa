package agentspan

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUpgradeKeepsEveryFieldAndTheSpanIDOfEachTurn(t *testing.T) {
	for version := 2; version <= 4; version++ {
		old := goldenSample(t, min(version, 3)) // Version 4 has the fields of version 3.
		want := map[string]json.RawMessage{}
		upgraded := map[string][]byte{}
		for key, text := range old {
			value := []byte(text)
			if version == 4 {
				value = inCBOR(t, text)
			}
			value, err := MigrateRecord(version, value)
			require.NoError(t, err)
			want[key] = turnIDs.ReplaceAll(text, []byte(`$0, "span_id": $1, "opened": true`))
			upgraded[string(want[key])] = value
		}
		assertSurvives(t, want, func(text []byte) []byte { return upgraded[string(text)] })
	}
}

var turnIDs = regexp.MustCompile(`\{"turn": \{"id": ("\w+")`)
