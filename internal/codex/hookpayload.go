package codex

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// ErrNotHook reports a JSON object that is no hook payload.
var ErrNotHook = errors.New("not a Codex hook payload: it has no hook_event_name")

// Disclosure says how much of a hook payload is passed on.
type Disclosure bool

// The two disclosures.
const (
	// IDsOnly passes IDs and names, and of a spawn's response the child's ID, path and nickname.
	IDsOnly Disclosure = false
	// WithContent adds prompts, answers, tool arguments and tool responses.
	WithContent Disclosure = true
)

var (
	hookIDKeys = []idKey{
		keyHookEvent, keySession, keyTurnAlias, keyAgent, keyAgentType, keyModel,
		keyToolName, keyHookCall, keySpawnCall, keySpawnedAgent,
	}
	hookContentKeys = []contentKey{keyPrompt, keyLastMessage, keyHookArguments.content, keyHookOutput.content}
)

// HookAttributes writes the fields of one hook payload as log attributes.
// Fields that it does not know are left out, as they may be content.
func HookAttributes(payload []byte, disclosure Disclosure, to pcommon.Map) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(payload, &fields); err != nil {
		return fmt.Errorf("reading the hook payload: %w", err)
	}
	if jsonID(fields[keyHookEvent.name]) == "" {
		return ErrNotHook
	}
	for _, k := range hookIDKeys {
		// An unusable ID stays as an empty one. Without its agent_id, a child's
		// payload would pass for the root's.
		if value, ok := fields[k.name]; ok && string(value) != "null" {
			to.PutStr(k.name, jsonID(value))
		}
	}
	if disclosure == WithContent {
		for _, k := range hookContentKeys {
			if text := jsonText(fields[k.name]); text != "" {
				to.PutStr(k.name, text)
			}
		}
		return nil
	}
	if _, tool := splitTool("", jsonID(fields[keyToolName.name])); tool == toolSpawn {
		answer := parseAnswer(jsonText(fields[keyHookOutput.content.name]))
		identities := toolAnswer{AgentID: answer.AgentID, TaskName: answer.TaskName, Nickname: answer.Nickname}
		stamp.PutText(to, keyHookOutput.content.name, jsonExcerpt(identities))
	}
	return nil
}

// jsonID returns a JSON string that can serve as an ID, or "".
func jsonID(value json.RawMessage) string {
	var id string
	if json.Unmarshal(value, &id) != nil {
		return ""
	}
	return ValidID(id)
}

// jsonText returns a JSON string's content, and any other value as JSON.
func jsonText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
