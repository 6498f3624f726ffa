package codex

import "encoding/json"

// OtherFile names the file of Codex's, other than telemetry and transcripts, that a JSON
// object is a line of. It returns "" if there is none.
func OtherFile(fields map[string]json.RawMessage) string {
	has := func(key string) bool { return fields[key] != nil }
	switch {
	case has("id") && has("thread_name"):
		return "Codex's list of titles"
	case has("session_id") && has("ts") && has("text"):
		return "Codex's prompt history"
	case string(fields["type"]) == `"thread.started"`:
		return "the output of `codex exec --json`"
	}
	return ""
}
