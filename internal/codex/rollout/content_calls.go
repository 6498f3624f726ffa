package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Status is how a call ended. It is empty if it succeeded.
type Status string

// The statuses.
const (
	Unanswered Status = "no result"
	Running    Status = "left running"
	Failed     Status = "failed"
	Declined   Status = "declined"
)

// Change is what a patch does to a file: add, update, delete or move.
type Change struct {
	Action, Path string
}

var (
	patchHeader = regexp.MustCompile(`(?m)^\*\*\* (Add|Update|Delete|Move) (?:File|to): (.+)$`)
	// commandHeader is what Codex writes before a command's or a script's output.
	commandHeader = regexp.MustCompile(`\A(?s:Command: .*?\n)?(?:(?:Chunk ID|Wall time|Original token count|Total output lines|Script|Process running)\b.*\n|(?:Process exited with code|Exit code:) (-?\d+)\n)+Output:\n*`)
)

func (c *Content) readCall(p gjson.Result) {
	input := cmp.Or(p.Get("input").Str, p.Get("arguments").Str)
	e := Entry{Kind: Call, Call: lineage.CallID(p.Get("call_id").Str), Tool: p.Get("name").Str, Text: input, Status: Unanswered}
	if arguments := gjson.Parse(input); p.Get("arguments").Exists() {
		switch command := cmp.Or(arguments.Get("cmd").Str, commandLine(arguments.Get("command"))); {
		case slices.Contains([]string{"exec_command", "shell", "shell_command"}, e.Tool) && command != "":
			e.Kind, e.Text = Command, command
		case slices.Contains([]string{"spawn_agent", "send_input", "send_message", "followup_task"}, e.Tool):
			e.Text, e.Peer = cmp.Or(arguments.Get("message").Str, input), cmp.Or(arguments.Get("task_name").Str, arguments.Get("target").Str)
		case e.Tool == "apply_patch":
			e.Text = cmp.Or(arguments.Get("input").Str, input)
		}
	}
	if e.Tool == "apply_patch" || (e.Kind == Command && strings.Contains(e.Text, "apply_patch")) {
		for _, header := range patchHeader.FindAllStringSubmatch(e.Text, -1) {
			e.Changes = append(e.Changes, Change{strings.ToLower(header[1]), header[2]})
		}
	}
	// Some providers repeat call IDs. Of the calls that have been answered, only the last can still get an item.
	c.calls[e.Call] = append(slices.DeleteFunc(c.calls[e.Call], func(e *Entry) bool { return e.answered }), c.add(e))
}

// call returns the oldest with an ID that has had no output, or else the last.
func (c *Content) call(id lineage.CallID) (found *Entry) {
	for _, found = range c.calls[id] {
		if !found.answered {
			break
		}
	}
	return found
}

// commandLine leaves out the shell that Codex runs a line with.
func commandLine(command gjson.Result) string {
	var words []string
	for _, word := range command.Array() {
		words = append(words, word.Str)
	}
	if len(words) == 3 && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return strings.Join(words, " ")
}

func (c *Content) change(e *Entry, edit func()) {
	c.bytes -= e.size()
	edit()
	c.bytes += e.size()
}

func (c *Content) readOutput(p gjson.Result) {
	e := c.call(lineage.CallID(p.Get("call_id").Str))
	if e == nil {
		return
	}
	if e.answered = true; e.itemised && e.Output != "" {
		return
	}
	c.change(e, func() {
		if status := e.readOutput(textOf(p.Get("output"))); !e.itemised {
			e.Status = status
		}
		if !e.itemised && !strings.HasPrefix(e.Output, "Success") {
			e.Changes = nil
		}
	})
}

// readOutput takes Codex's header off, and returns what the output says of the call.
func (e *Entry) readOutput(output string) Status {
	header, wrapped := commandHeader.FindStringSubmatch(output), gjson.Get(output, "metadata.exit_code")
	switch e.Output = output; {
	case header != nil:
		if code, err := strconv.ParseInt(header[1], 10, 64); err == nil {
			e.ExitCode = &code
		}
		e.Output = output[len(header[0]):]
	case wrapped.Exists() && (e.Kind == Command || e.Tool == "apply_patch"):
		e.ExitCode, e.Output = new(wrapped.Int()), gjson.Get(output, "output").Str
	}
	switch {
	case codex.ReadOutput(codex.CalledTool("", e.Tool, e.Call), output).Cause.Type != "", e.ExitCode != nil && *e.ExitCode != 0:
		return Failed
	case e.Kind != Command || e.ExitCode != nil:
		return ""
	case header != nil:
		return Running
	}
	return Failed // It never ran.
}

// readItem finds the call that an item, or an older release's event, is about. One within a script has no other record.
func (c *Content) readItem(p gjson.Result, kind EntryKind, tool string, edit func(e *Entry, item gjson.Result)) {
	if p.Get("item").Exists() {
		p = p.Get("item")
	}
	id := lineage.CallID(cmp.Or(p.Get("call_id").Str, p.Get("id").Str))
	e := c.call(id)
	if e == nil {
		e = c.add(Entry{Kind: kind, Call: id, Tool: cmp.Or(tool, p.Get("tool").Str)})
	}
	c.change(e, func() {
		e.Status, e.itemised = map[string]Status{"failed": Failed, "declined": Declined}[p.Get("status").Str], true
		edit(e, p)
	})
}

func (c *Content) readCommand(p gjson.Result) {
	c.readItem(p, Command, "exec_command", func(e *Entry, item gjson.Result) {
		e.Text, e.Output = cmp.Or(e.Text, commandLine(item.Get("command"))), cmp.Or(item.Get("aggregated_output").Str, e.Output)
		if code := item.Get("exit_code"); code.Type == gjson.Number && e.Status != Declined {
			if e.ExitCode = new(code.Int()); code.Int() != 0 {
				e.Status = Failed
			}
		}
	})
}

func (c *Content) readPatch(p gjson.Result) {
	c.readItem(p, Call, "apply_patch", func(e *Entry, item gjson.Result) {
		e.Output = cmp.Or(e.Output, item.Get("stdout").Str+item.Get("stderr").Str)
		if len(e.Changes) > 0 {
			return
		}
		item.Get("changes").ForEach(func(path, change gjson.Result) bool {
			e.Changes = append(e.Changes, Change{cmp.Or(change.Get("type").Str, "update"), path.Str})
			if to := change.Get("move_path").Str; to != "" {
				e.Changes = append(e.Changes, Change{"move", to})
			}
			return true
		})
	})
}

func (c *Content) readMCPCall(p gjson.Result) {
	c.readItem(p, Call, "", func(e *Entry, item gjson.Result) {
		e.Text = cmp.Or(e.Text, item.Get("arguments").Raw)
		e.Output = cmp.Or(item.Get("error.message").Str, textOf(item.Get("result.content")), e.Output)
	})
}

func (c *Content) readDelegation(p gjson.Result) {
	c.readItem(p, Call, "", func(e *Entry, item gjson.Result) { e.Text = cmp.Or(e.Text, item.Get("prompt").Str) })
}

// readSpawned keeps a spawn a success, even if an interrupt takes its output.
func (c *Content) readSpawned(p gjson.Result) {
	id := cmp.Or(p.Get("event_id").Str, p.Get("item.id").Str)
	if e := c.call(lineage.CallID(id)); e != nil && cmp.Or(p.Get("kind").Str, p.Get("item.kind").Str) == "started" {
		e.Status, e.itemised = "", true
	}
}
