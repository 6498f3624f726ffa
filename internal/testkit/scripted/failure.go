package scripted

import "net/http"

// Failure is an error as OpenAI's service reports it.
type Failure struct {
	// Status refuses the request. Without one, a response begins and then fails.
	Status  int    `json:"-"`
	Type    string `json:"type,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
}

// Some of the service's failures.
var (
	BadRequest    = &Failure{Status: http.StatusBadRequest, Type: "invalid_request_error", Message: Canary + "-error"}
	UsageLimit    = &Failure{Status: http.StatusTooManyRequests, Type: "usage_limit_reached", Message: "The usage limit has been reached"}
	ContextFull   = &Failure{Code: "context_length_exceeded", Message: "Your input exceeds the context window of this model."}
	Overloaded    = &Failure{Code: "server_is_overloaded", Message: Canary + "-error"}
	PolicyRefusal = &Failure{Code: "cyber_policy", Message: Canary + "-error"}
)

func (f *Failure) events() []event {
	if f.Status != 0 {
		return []event{{Type: "error", Status: f.Status, Error: f}}
	}
	id := newID("resp")
	return []event{
		{Type: "response.created", Response: &response{ID: id}},
		{Type: "response.failed", Response: &response{ID: id, Error: f}},
	}
}

// refuse answers an HTTP request, or a WebSocket's handshake.
func (f *Failure) refuse(w http.ResponseWriter) {
	http.Error(w, toJSON(map[string]*Failure{"error": f}), f.Status)
}
