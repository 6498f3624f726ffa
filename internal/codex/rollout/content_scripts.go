package rollout

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// A script is only the way in which a model calls its tools. Each call is shown
// once: by its item if it has one, and else by the script's own text.

// script is what is known of the calls in a script's entry.
type script struct {
	// commands are the lines that it runs and that no item has shown yet. It is nil if the script does anything else.
	commands []string
	// items are the entries of its calls.
	items []*Entry
}

// maxScripts is how many of the latest scripts an item or a wait can belong to.
const maxScripts = 64

func (e *Entry) readScript() {
	e.script = &script{commands: commandsInScript(e.Text)}
	e.tool.Polled = polledInScript(e.Text)
	e.onlyWaits = onlyPolls(e.Text)
}

// scriptWaitedFor returns the script whose output a call has, which is the call itself unless it waited for an earlier one.
func (c *Content) scriptWaitedFor(call *Entry) *Entry {
	for _, earlier := range slices.Backward(c.scripts) {
		if call.script == nil && call.cell != "" && earlier.cell == call.cell {
			call.foldInto(earlier)
			return earlier
		}
	}
	return call
}

// readScriptOutput takes the JSON off the results that a script printed. Where no item says how its commands ended, those do.
func (c *Content) readScriptOutput(e *Entry, output gjson.Result, result codex.ToolOutput, body string) (codex.ToolOutput, string) {
	status, _, _ := strings.Cut(firstText(output), "\n")
	e.cell = ""
	if cell, runs := strings.CutPrefix(status, "Script running with cell ID "); runs {
		e.cell = cell
	}
	if !output.IsArray() {
		return result, body
	}
	var printed strings.Builder
	for i, part := range output.Array() {
		_, text, _ := codex.ReadPrinted(partText(part))
		if i == 0 {
			_, text = codex.CutHeader(text)
		}
		printed.WriteString(text)
		if text != "" && !strings.HasSuffix(text, "\n") {
			printed.WriteByte('\n')
		}
	}
	body = printed.String()
	// Why a script failed comes last, after all that it printed. For any other call it comes first.
	if before, reason, failed := strings.Cut(body, "Script error:\n"); failed && result.Cause.Type != "" {
		body = reason + before
	}
	if result.Cause.Type == "" && !c.reader.Calls.ScriptsHaveItems {
		result.Header = printedResult(output)
		result.Cause = exitCause(result.ExitCode)
	}
	return result, body
}

// placeInScript gives the entry of an item to the script that made the call:
// the latest with its command, or else the latest that still runs.
func (c *Content) placeInScript(call *Entry) {
	if !codex.CalledTool("", call.Tool, call.Call).Scripted {
		return
	}
	var owner *Entry
	for _, e := range slices.Backward(c.scripts) {
		if i := slices.Index(e.script.commands, call.Text); i >= 0 {
			e.script.commands = slices.Delete(e.script.commands, i, i+1)
			owner = e
			break
		}
		if owner == nil && (!e.answered || e.cell != "") {
			owner = e
		}
	}
	if owner != nil {
		owner.script.items = append(owner.script.items, call)
		call.Related = append(call.Related, owner.Call)
	}
}

// showScript returns what is left to show of a script once its items are shown, or nil.
func (c *Content) showScript(e *Entry) *Entry {
	shown := *e
	shown.Tool = "script"
	itemFailed := slices.ContainsFunc(e.script.items, func(call *Entry) bool { return call.Status.IsFailure() && call.ExitCode == nil })
	hasOwnFailure := e.Status.IsFailure() && (e.Status != Failed || !itemFailed)
	switch {
	case len(e.script.commands) > 0:
		shown.Kind = Command
		shown.Text = strings.Join(e.script.commands, "\n")
	case len(e.script.items) > 0 && hasOwnFailure:
		shown.Text = ""
	case len(e.script.items) > 0:
		return nil
	case e.onlyWaits && !hasOwnFailure && c.reader.Calls.ScriptsHaveItems:
		return nil
	case e.onlyWaits:
		shown.Tool = event.PollToolName
		shown.Text = ""
	}
	if e.cell != "" && e.Status == "" {
		shown.Status = Running
	}
	return &shown
}
