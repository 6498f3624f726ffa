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
	if e.Tool == "apply_patch" || (e.Kind == Command && strings.HasPrefix(e.Text, "apply_patch")) {
		for _, header := range patchHeader.FindAllStringSubmatch(e.Text, -1) {
			e.Changes = append(e.Changes, Change{strings.ToLower(header[1]), header[2]})
		}
	}
	c.calls[e.Call] = c.add(e)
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
	e := c.calls[lineage.CallID(p.Get("call_id").Str)]
	if e == nil || (e.itemised && e.Output != "") {
		return
	}
	c.change(e, func() {
		e.Output = textOf(p.Get("output"))
		failed := codex.ReadOutput(codex.CalledTool("", e.Tool, e.Call), e.Output).Cause.Type != ""
		if header := commandHeader.FindStringSubmatch(e.Output); header != nil {
			if code, err := strconv.ParseInt(header[1], 10, 64); err == nil {
				e.ExitCode = &code
			}
			e.Output = e.Output[len(header[0]):]
		} else if code := gjson.Get(e.Output, "metadata.exit_code"); code.Exists() && e.Output[0] == '{' {
			e.ExitCode, e.Output = new(code.Int()), gjson.Get(e.Output, "output").Str
		}
		switch {
		case e.itemised:
		// A patch that does not apply has only a sentence for an answer.
		case failed, e.ExitCode != nil && *e.ExitCode != 0, len(e.Changes) > 0 && !strings.HasPrefix(e.Output, "Success"):
			e.Status = Failed
		default:
			e.Status = ""
		}
	})
}

// readItem finds the call that an item, or an older release's event, is about. One within a script has no other record.
func (c *Content) readItem(p gjson.Result, kind EntryKind, tool string, edit func(e *Entry, item gjson.Result)) {
	if p.Get("item").Exists() {
		p = p.Get("item")
	}
	id := lineage.CallID(cmp.Or(p.Get("call_id").Str, p.Get("id").Str))
	e := c.calls[id]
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
