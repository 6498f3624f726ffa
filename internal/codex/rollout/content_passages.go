package rollout

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Deed tells how a passage came into a thread.
type Deed string

// The deeds.
const (
	Asked    Deed = "asked"
	Ran      Deed = "ran"
	Changed  Deed = "changed"
	Answered Deed = "answered"
)

// Passage is a text that a user or an agent wrote: a prompt, a message, a command, a patch or the input of another tool.
// What tools returned is in none, and nor is anything that Codex or an editor wrote. A transcript can have one more than once.
type Passage struct {
	Deed   Deed
	Text   string
	Thread lineage.AgentID
	// Turn and TurnStart are as a Turn has them.
	Turn      event.TurnID
	TurnStart event.Time
	At        event.Time
	// Call is empty for a message.
	Call lineage.CallID
	// Source is set if the thread is a fork of that one, and the turn may be a copy.
	Source lineage.AgentID
}

// turnKinds are the records that tell whose the next lines are, and in which turn.
var turnKinds = map[string]bool{
	"session_meta":                  true,
	"turn_context":                  true,
	"event_msg task_started":        true,
	"event_msg turn_started":        true,
	"event_msg task_complete":       true,
	"event_msg turn_complete":       true,
	"event_msg turn_aborted":        true,
	"event_msg user_message":        true,
	"item UserMessage":              true,
	"event_msg entered_review_mode": true,
	"item EnteredReviewMode":        true,
}

// NewPassageReader returns the reader of one file, which passes on the passages of the lines that mayMatch takes.
// Most lines are read no further than their type, so its Parts mean nothing.
func NewPassageReader(named lineage.AgentID, projects *project.Locator, mayMatch func(line string) bool, found func(Passage)) *Reader {
	r := NewReader(State{}, named, projects)
	isWanted := false
	r.skips = func(kind string, l line) bool {
		isOutput := strings.HasSuffix(kind, "_call_output")
		isSearchable := contentReaders[kind] != nil && !isOutput && !r.Thread.isCodexsOwn()
		isWanted = isSearchable && mayMatch(l.searched(kind))
		return !isWanted && !turnKinds[kind]
	}
	r.listen = func(kind string, l line) {
		if isWanted && l.isWhole() {
			r.readPassages(kind, l, found)
		}
	}
	return r
}

// searched leaves out the output of a command's item, which is most of its line.
func (l line) searched(kind string) string {
	switch kind {
	case "item CommandExecution":
		return l.get("payload.item.command").Raw
	case "event_msg exec_command_end":
		return l.get("payload.command").Raw
	}
	return string(l)
}

// isCodexsOwn reports a thread such as the reviewer of approvals, whose prompts are Codex's instructions and quotes from other threads.
func (t *Thread) isCodexsOwn() bool { return t.Traits.Side != "" && t.Traits.Side != event.Review }

// readPassages reads a line as if it were the only one. The passages are valid until found returns.
func (r *Reader) readPassages(kind string, l line, found func(Passage)) {
	alone := Content{reader: r, calls: map[lineage.CallID][]*Entry{}}
	contentReaders[kind](&alone, l.get("payload"))
	for _, e := range alone.entries {
		passage := Passage{
			Deed:      e.deed(),
			Text:      e.written(),
			Thread:    r.Thread.ID,
			Turn:      e.Turn,
			TurnStart: e.TurnStart,
			At:        l.time(),
			Call:      e.Call,
		}
		if !r.Turn.Own {
			passage.Source = r.Thread.Source
		}
		if passage.Text != "" && e.Kind != Failure && !e.repeatsCall() {
			found(passage)
		}
	}
}

// repeatsCall reports the item of a command that the model's own record has too. That is in the right turn, which a late item is not.
func (e *Entry) repeatsCall() bool {
	isCommandItem := e.itemised && e.Kind == Command && e.Peer == ""
	return isCommandItem && !codex.CalledTool("", e.Tool, e.Call).Scripted
}

func (e *Entry) deed() Deed {
	switch {
	case e.Kind == Task:
		return Asked
	case e.Kind != Command && e.Kind != Call:
		return Answered
	case len(e.Changes) > 0, e.script != nil && strings.Contains(e.Text, scriptCallLead+patchTool):
		return Changed
	}
	return Ran
}

// written returns an entry's text without the JSON or the JavaScript around it.
func (e *Entry) written() string {
	var texts []string
	switch {
	case e.script != nil && e.script.commands != nil:
		texts = e.script.commands
	case e.script != nil:
		texts = stringsInScript(e.Text)
	case e.Kind == Call && strings.HasPrefix(e.Text, "{") && gjson.Valid(e.Text):
		texts = appendStrings(nil, gjson.Parse(e.Text), maxInputDepth)
	case e.Text == "":
		for _, change := range e.Changes {
			texts = append(texts, change.Path)
		}
	default:
		return e.Text
	}
	return strings.Join(texts, "\n")
}

// maxInputDepth is how deep a tool's input is searched for strings.
const maxInputDepth = 32

// appendStrings adds the strings in a JSON value, and none of its keys.
func appendStrings(texts []string, value gjson.Result, depth int) []string {
	switch {
	case value.Type == gjson.String:
		return append(texts, value.Str)
	case value.Type == gjson.JSON && depth > 0:
		value.ForEach(func(_, inner gjson.Result) bool {
			texts = appendStrings(texts, inner, depth-1)
			return true
		})
	}
	return texts
}

var (
	// scriptString matches a string of any kind, and then the colon that makes it a key.
	scriptString = regexp.MustCompile(`(?s)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`" + `)(:?)`)
	// scriptEscapes are the common ones, for a string that is not also JSON.
	scriptEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\"`, `"`, `\'`, `'`, "\\`", "`", `\$`, `$`)
)

// stringsInScript returns the strings that a script passes to its tools, such as a patch.
func stringsInScript(script string) (texts []string) {
	for _, match := range scriptString.FindAllStringSubmatch(script, -1) {
		literal := match[1]
		switch isKey := match[2] != ""; {
		case isKey:
		case gjson.Valid(literal):
			texts = append(texts, gjson.Parse(literal).Str)
		default:
			texts = append(texts, scriptEscapes.Replace(literal[1:len(literal)-1]))
		}
	}
	return texts
}
