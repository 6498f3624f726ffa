package activity

import (
	"cmp"
	"path"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// maxNameBytes is the length past which the name of a turn or an item ends in an ellipsis.
const maxNameBytes = 200

// Name is the start of the turn's prompt, on one line. It is empty if that is not known, or is ciphertext.
func (t Turn) Name() string {
	if prompt := t.Prompt(); prompt != nil {
		return oneLine(prompt.Text)
	}
	return ""
}

// Name is one line that says what the item was: a command, a tool with its input, or the start of a message.
// With no content it is the name of the tool or the model.
func (i Item) Name() string {
	if i.Entry != nil {
		return i.Entry.Name()
	}
	if len(i.Related) == 0 {
		return i.Step.Name
	}
	names := make([]string, len(i.Related))
	for n, entry := range i.Related {
		names[n] = entry.Name()
	}
	role := "wait for "
	if i.isScript() {
		role = "script: "
	}
	return oneLine(role + strings.Join(names, "; "))
}

// isScript tells a script that made its related calls from one that only polled an earlier command.
func (i Item) isScript() bool {
	return i.Step.Name == event.ScriptToolName && !i.Related[0].At.Local().Before(i.Step.Start)
}

// Name is one line that says what the entry is.
func (e Entry) Name() string {
	switch {
	case e.Kind != rollout.Call:
		return oneLine(e.Text)
	case len(e.Changes) > 0:
		return oneLine(e.Tool + " " + fileNames(e.Changes))
	case e.Text == "{}":
		return e.Tool
	default:
		return oneLine(e.Tool + " " + cmp.Or(e.Peer, e.Text))
	}
}

// fileNames leaves out the folders, which are mostly the same long ones.
func fileNames(changes []rollout.Change) string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = path.Base(strings.ReplaceAll(change.Path, `\`, "/"))
	}
	return strings.Join(names, ", ")
}

// oneLine returns the start of a text, with one space for each run of white space.
func oneLine(text string) string {
	var line strings.Builder
	for word := range strings.FieldsSeq(text) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(word)
		if line.Len() > maxNameBytes {
			return firstBytes(line.String(), maxNameBytes) + "…"
		}
	}
	return line.String()
}
