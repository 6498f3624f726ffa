package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

func TestATextIsMeasuredWithoutItsEnvelope(t *testing.T) {
	text := strings.Repeat("x", 5000)
	for output, want := range map[string]int{
		`"` + text + `"`: 5000,
		`"` + text + `"` + trailer + `{"turn_id":"` + text[:300] + `"}`:            5000,
		`[{"type":"input_image","image_url":"` + strings.Repeat(text, 100) + `"}]`: imageBytes,
	} {
		assert.InDelta(t, want, line(`{"payload":{"call_id":"c","output":`+output+`}}`).sizeOf("output"), 5)
	}
}

func TestEachCallHasWhatCameBeforeItsAnswer(t *testing.T) {
	record := func(kind, payload string) string {
		return `{"timestamp":"2027-01-01T00:00:00Z","type":"` + kind + `","payload":{` + payload + `}}`
	}
	usage := func(n int) string {
		return record("token_usage_record", fmt.Sprintf(`"turn_id":"t","response_id":"%d","usage":{"input_tokens":%d}`, n, n))
	}
	answer := record("response_item", `"type":"reasoning"`)
	mail := record("response_item", `"type":"message","role":"user","content":"`+strings.Repeat("x", 96)+`"`)

	reader := NewReader(State{}, "thread", &project.Locator{})
	for _, text := range []string{
		record("event_msg", `"type":"task_started","turn_id":"t"`),
		answer, mail, usage(1),
		answer, usage(2),
		record("compacted", ""), answer, usage(3),
		record("event_msg", `"type":"thread_rolled_back"`), usage(4),
	} {
		reader.Line([]byte(text))
	}
	parts := reader.Take()
	require.Len(t, parts, 1)
	var got []Prelude
	for _, call := range parts[0].Turns[0].ModelCalls {
		got = append(got, call.Prelude)
	}
	assert.Equal(t, []Prelude{{}, {MessageBytes: 100}, {Break: Compacted}, {Break: Reverted}}, got)
}
