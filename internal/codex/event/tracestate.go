package event

import "strings"

// TraceState is a W3C tracestate, such as "customer=acme,plan=pro". A client passes one with a request to App Server,
// and Codex puts it on the spans of all the work that the request starts.
type TraceState string

// Get returns the value of a key, or "". A member that is malformed takes nothing from the others.
func (s TraceState) Get(key string) string {
	for member := range strings.SplitSeq(string(s), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(member), "=")
		if name == key {
			return value
		}
	}
	return ""
}
