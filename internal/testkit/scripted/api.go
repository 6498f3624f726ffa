package scripted

import (
	"crypto/rand"
	"encoding/json"
)

// request is what the model needs of a Responses request.
type request struct {
	Model string `json:"model"`
	Tier  string `json:"service_tier"`
	Input []struct {
		Type    string          `json:"type"`
		Content json.RawMessage `json:"content"`
		Output  json.RawMessage `json:"output"`
	} `json:"input"`
	// Generate is false in a WebSocket's warm-up.
	Generate *bool `json:"generate"`
	// Metadata has, on a WebSocket, what HTTP has in headers.
	Metadata map[string]string `json:"client_metadata"`
}

// turnMetadata is the x-codex-turn-metadata header.
type turnMetadata struct {
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
	Kind      string `json:"request_kind"`
	Source    string `json:"thread_source"`
}

type event struct {
	Type     string    `json:"type"`
	Item     *item     `json:"item,omitempty"`
	Response *response `json:"response,omitempty"`

	ItemID       string `json:"item_id,omitempty"`
	Delta        string `json:"delta,omitempty"`
	SummaryIndex *int   `json:"summary_index,omitempty"`

	Status int      `json:"status,omitempty"`
	Error  *Failure `json:"error,omitempty"`

	RateLimits map[string]planWindow `json:"rate_limits,omitempty"`
}

type planWindow struct {
	UsedPercent float64 `json:"used_percent"`
	Minutes     int64   `json:"window_minutes"`
	Resets      int64   `json:"reset_at"`
}

type response struct {
	ID    string   `json:"id"`
	Usage *usage   `json:"usage,omitempty"`
	Error *Failure `json:"error,omitempty"`
}

type usage struct {
	Input        int64 `json:"input_tokens"`
	Output       int64 `json:"output_tokens"`
	Total        int64 `json:"total_tokens"`
	InputDetails struct {
		Cached     int64 `json:"cached_tokens"`
		CacheWrite int64 `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning int64 `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

// item is reasoning, a message or a tool call.
type item struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   []text `json:"content,omitzero"`
	Summary   []text `json:"summary,omitzero"`
	CallID    string `json:"call_id,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Input     string `json:"input,omitempty"`
}

type text struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// delegation has the arguments of all the delegation tools.
type delegation struct {
	Message   string   `json:"message,omitempty"`
	TaskName  string   `json:"task_name,omitempty"`
	ForkTurns string   `json:"fork_turns,omitempty"`
	Model     string   `json:"model,omitempty"`
	ID        string   `json:"id,omitempty"`
	Target    string   `json:"target,omitempty"`
	Targets   []string `json:"targets,omitempty"`
	TimeoutMS int      `json:"timeout_ms,omitempty"`
}

func functionCall[T any](namespace, name string, arguments T) item {
	return item{Type: "function_call", CallID: newID("call"), Namespace: namespace, Name: name, Arguments: toJSON(arguments)}
}

func finalAnswer(answer string) item {
	return item{Type: "message", Role: "assistant", Phase: "final_answer", Content: []text{{"output_text", answer}}}
}

func reasoning() item {
	return item{Type: "reasoning", Summary: []text{{"summary_text", Canary + "-thought"}}}
}

func newID(prefix string) string { return prefix + "_" + rand.Text() }

func toJSON[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // Only this package's plain types come here.
	}
	return string(data)
}
