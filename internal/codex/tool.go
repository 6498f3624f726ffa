package codex

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

const (
	toolSpawn     = event.SpawnToolName
	toolWait      = "wait_agent"
	toolSendInput = "send_input"
	rootPath      = event.RootName

	// maxAnswerBytes bounds the JSON that is parsed for IDs. Codex cuts a
	// tool's output at about 2 KB.
	maxAnswerBytes = 64 << 10
	// maxArgumentBytes bounds the JSON that is parsed for a spawn's role.
	maxArgumentBytes = 4 << 20
)

// agentNamespaces hold Codex's own delegation tools, in dialects v1 and v2.
var agentNamespaces = [...]string{"multi_agent_v1", "collaboration"}

// splitTool returns a tool's name for display and, if it is one of Codex's own
// tools, that same name again. An MCP tool may share a name with one of those.
func splitTool(namespace, name string) (display, builtin string) {
	for _, own := range agentNamespaces {
		bare, hasPrefix := strings.CutPrefix(name, own)
		isJoinedToName := hasPrefix && namespace == ""
		if isJoinedToName || namespace == own {
			bare = strings.TrimLeft(bare, "_.")
			return bare, bare
		}
	}
	if namespace == "" || namespace == "functions" {
		return name, name
	}
	if strings.HasPrefix(name, namespace) {
		return name, ""
	}
	return strings.TrimRight(namespace, "_") + "__" + name, ""
}

// excerptOutput keeps a delegation tool's answer, the kind of a refusal, or how a command ended or was left running.
func excerptOutput(f fields, output string) string {
	if !f.isToolResult() {
		return ""
	}
	switch _, builtin := f.tool(); {
	case builtin == "":
		return ""
	case builtin == toolSpawn && f.isFalse(keySuccess):
		return string(parseRefusal(output))
	case builtin == toolSpawn || builtin == toolSendInput || builtin == toolWait:
		return jsonExcerpt(parseAnswer(output))
	}
	header, _ := CutHeader(output)
	return header.excerpt()
}

// excerptArguments keeps the process that a poll asks about, and the role that a
// spawn asks for. In a spawn that failed, that may be any text.
func excerptArguments(f fields, arguments string) string {
	if _, builtin := f.tool(); builtin == event.PollToolName && f.isToolResult() {
		return jsonExcerpt(pollArguments{Process: PolledProcess(arguments)})
	}
	if !f.isSpawnResult() || f.isFalse(keySuccess) {
		return ""
	}
	return jsonExcerpt(spawnArguments{Role: parseRole(arguments)})
}

// jsonExcerpt writes what a parser found in the form that it reads, or "" if it found nothing.
func jsonExcerpt[T toolAnswer | spawnArguments | pollArguments](found T) string {
	text, err := json.Marshal(found)
	if err != nil || string(text) == "{}" {
		return ""
	}
	return string(text)
}

// spawnArguments is what is read of a spawn's arguments.
type spawnArguments struct {
	Role string `json:"agent_type,omitempty"`
}

// pollArguments is what is read of a poll's arguments.
type pollArguments struct {
	Process int64 `json:"session_id,omitempty"`
}

// PolledProcess reads which process a poll's arguments ask about, or 0.
func PolledProcess(arguments string) int64 { return max(0, gjson.Get(arguments, "session_id").Int()) }

// toolAnswer is what the delegation tools return.
type toolAnswer struct {
	AgentID      string `json:"agent_id,omitempty"`
	TaskName     string `json:"task_name,omitempty"`
	Nickname     string `json:"nickname,omitempty"`
	SubmissionID string `json:"submission_id,omitempty"`
	TimedOut     bool   `json:"timed_out,omitempty"`
}

// parseAnswer reads a delegation tool's output. Anything but a whole JSON
// object yields nothing.
func parseAnswer(output string) toolAnswer {
	var fields map[string]json.RawMessage
	if len(output) > maxAnswerBytes || json.Unmarshal([]byte(output), &fields) != nil {
		return toolAnswer{}
	}
	return toolAnswer{
		AgentID:      jsonID(fields["agent_id"]),
		TaskName:     jsonID(fields["task_name"]),
		Nickname:     jsonID(fields["nickname"]),
		SubmissionID: jsonID(fields["submission_id"]),
		TimedOut:     string(fields["timed_out"]) == "true",
	}
}

// timedOut reports whether a tool result is that of a wait that returned nothing.
func (f *fields) timedOut() bool {
	_, builtin := f.tool()
	return builtin == toolWait && parseAnswer(f.output()).TimedOut
}

// ciphertext matches the start of a Fernet token.
var ciphertext = regexp.MustCompile(`\AgAAAA[\w-]{20}`)

// isOpaqueTask reports whether a message between agents holds no text to read.
// OpenAI's models encrypt it in dialect v2; for one that they do not, Codex logs a marker.
func isOpaqueTask(text string) bool { return text == "[plaintext]" || ciphertext.MatchString(text) }

// parseRole reads the role that a spawn's arguments ask for.
func parseRole(arguments string) string {
	var asked spawnArguments
	if len(arguments) > maxArgumentBytes || json.Unmarshal([]byte(arguments), &asked) != nil {
		return ""
	}
	return ValidID(asked.Role)
}
