package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"
)

const turnHeader = `{"session_id":"t-root","turn_id":"turn"}`

// ask sends a request as the thread does whose latest task has the label.
func ask(t *testing.T, m *Model, thread, label string) (events []event) {
	t.Helper()
	body := fmt.Sprintf(`{"input":[{"type":"message","content":%q},{"type":"message","content":%q}]}`, Prompt("root"), Prompt(label))
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, APIPath+"/responses", strings.NewReader(body))
	request.Header.Set("thread-id", thread)
	request.Header.Set("x-codex-turn-metadata", turnHeader)
	answer := httptest.NewRecorder()
	m.ServeHTTP(answer, request)
	for line := range strings.Lines(answer.Body.String()) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			events = append(events, event{})
			assert.NoError(t, json.Unmarshal([]byte(data), &events[len(events)-1]))
		}
	}
	return events
}

// results returns a response's whole items, and its usage.
func results(events []event) (items []*item, used *usage) {
	for _, e := range events {
		if e.Type == "response.output_item.done" {
			items = append(items, e.Item)
		}
	}
	return items, events[len(events)-1].Response.Usage
}

func TestEachItemIsStreamed(t *testing.T) {
	counts := map[string]int{}
	for _, e := range ask(t, New(V2, Script{"root": {Do(Shell("a"), Shell("b"))}}), "t-root", "root") {
		counts[e.Type]++
	}
	assert.Equal(t, deltas, counts["response.reasoning_summary_text.delta"])
	assert.Equal(t, 2*deltas, counts["response.function_call_arguments.delta"])
}

func TestARetryMeetsTheSameFailure(t *testing.T) {
	m := New(V2, Script{"root": {{Fail: Overloaded}, Do(Shell("never"))}})
	for range 2 {
		assert.Equal(t, Overloaded, ask(t, m, "t-root", "root")[1].Response.Error)
	}
}

func TestTruthFollowsLabelsNotOrder(t *testing.T) {
	m := New(V2, Script{"root": {Do(Spawn{Label: "a"}, Spawn{Label: "b"}, Spawn{Label: "never"})}})
	calls, _ := results(ask(t, m, "t-root", "root"))
	require.Len(t, calls, 4)
	_, used := results(ask(t, m, "t-b", "b"))
	ask(t, m, "t-a", "a")
	ask(t, m, "t-title", "root")

	truth := m.Truth()
	assert.Equal(t, calls[1].CallID, truth.Agent("a").SpawnCall)
	assert.Equal(t, []string{calls[3].CallID}, truth.FailedSpawns)
	b := truth.Agent("b")
	assert.Equal(t, []string{"t-b", "t-root", "t-root", calls[2].CallID}, []string{b.ID, b.Session, b.Parent, b.SpawnCall})
	assert.Equal(t, used.Input, b.InputTokens)
	assert.Equal(t, "t-root", truth.Agent("root").ID)
	assert.Contains(t, truth.Agents[3].Label, InternalPrefix)
}

func TestStepWaitsForEachTurnItNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New(V1, Script{"root": {After("a", "a")}})
		answered := make(chan []event, 1)
		go func() { answered <- ask(t, m, "t-root", "root") }()
		ask(t, m, "t-a", "a")
		time.Sleep(time.Hour)
		assert.Empty(t, answered)
		ask(t, m, "t-a", "a")
		items, _ := results(<-answered)
		assert.Equal(t, "final_answer", items[1].Phase)
	})
}

func TestWarmupIsNotInTheTruth(t *testing.T) {
	m := New(V2, nil)
	server := httptest.NewServer(m)
	defer server.Close()
	socket, err := websocket.Dial("ws"+strings.TrimPrefix(server.URL, "http")+APIPath+"/responses", "", server.URL)
	require.NoError(t, err)
	defer func() { require.NoError(t, socket.Close()) }()
	input := func(generate bool) int64 {
		metadata := map[string]string{"thread-id": "t-root", "x-codex-turn-metadata": turnHeader}
		require.NoError(t, websocket.JSON.Send(socket, request{Generate: &generate, Metadata: metadata}))
		for {
			var received event
			require.NoError(t, websocket.JSON.Receive(socket, &received))
			if received.Type == "response.completed" {
				return received.Response.Usage.Input
			}
		}
	}
	assert.EqualValues(t, WarmupTokens, input(false))
	used := input(true)
	assert.Equal(t, used, m.Truth().Agents[0].InputTokens)
}
