package rollout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Status is how a call ended. It is empty if it succeeded.
type Status string

// The statuses.
const (
	Unanswered Status = "no result"
	Running    Status = "left running"
	// Stopped is a command that still ran when Codex ended it.
	Stopped     Status = "stopped by Codex"
	Failed      Status = "failed"
	Denied      Status = "denied"
	Interrupted Status = "interrupted"
)

// IsFailure reports whether a call with the status counts as failed.
func (s Status) IsFailure() bool { return s == Failed || s == Denied || s == Interrupted }

func statusOf(cause event.Cause) Status {
	switch cause.Type {
	case "":
		return ""
	case event.Denied:
		return Denied
	case event.ToolAborted:
		return Interrupted
	}
	return Failed
}

// Change is what a patch does to a file: add, update, delete or move.
type Change struct {
	Action, Path string
}

var patchHeader = regexp.MustCompile(`(?m)^\*\*\* (Add|Update|Delete|Move) (?:File|to): (.+)$`)

func (c *Content) readCall(p gjson.Result) {
	tool := codex.CalledTool(p.Get("namespace").Str, p.Get("name").Str, lineage.CallID(p.Get("call_id").Str))
	e := Entry{Kind: Call, Call: tool.Call, Tool: tool.Name, Text: p.Get("input").Str, Status: Unanswered, tool: tool}
	if arguments := p.Get("arguments"); arguments.Exists() {
		e.readArguments(arguments.Str)
	}
	if e.Tool == event.ScriptToolName {
		e.readScript()
	}
	patchesByCommand := e.Kind == Command && strings.Contains(e.Text, patchTool)
	if e.Tool == patchTool || patchesByCommand {
		for _, header := range patchHeader.FindAllStringSubmatch(e.Text, -1) {
			e.Changes = append(e.Changes, Change{strings.ToLower(header[1]), header[2]})
		}
	}
	c.addCall(e)
}

func (c *Content) readLocalShell(p gjson.Result) {
	id := lineage.CallID(p.Get("call_id").Str)
	c.addCall(Entry{Kind: Command, Call: id, Tool: localShellTool, Text: commandLine(p.Get("action.command")), Status: Unanswered})
}

func (c *Content) addCall(e Entry) {
	// Some providers repeat call IDs. Of the calls that have been answered, only the last can still get an item.
	open := slices.DeleteFunc(c.calls[e.Call], func(e *Entry) bool { return e.answered })
	c.calls[e.Call] = append(open, c.add(e))
}

// readArguments picks what a reader wants to see of a call's JSON.
func (e *Entry) readArguments(text string) {
	arguments := gjson.Parse(text)
	command := cmp.Or(arguments.Get("cmd").Str, commandLine(arguments.Get("command")))
	e.Text = text
	switch {
	case isCommand(e.Tool) && command != "":
		e.Kind = Command
		e.Text = command
	case e.tool.Kind == event.SpawnTool || e.tool.Kind == event.TaskTool:
		e.Text = cmp.Or(arguments.Get("message").Str, text)
		e.Peer = cmp.Or(arguments.Get("task_name").Str, arguments.Get("target").Str)
	case e.Tool == patchTool:
		e.Text = cmp.Or(arguments.Get("input").Str, text)
	case e.Tool == viewImageTool:
		e.Text = cmp.Or(arguments.Get("path").Str, text)
	case e.Tool == event.PollToolName:
		e.tool.Polled = codex.PolledProcess(text)
		e.Text = arguments.Get("chars").Str
		e.onlyWaits = e.Text == ""
	case e.Tool == event.ScriptWaitToolName:
		e.cell = arguments.Get("cell_id").String()
	}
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

// change keeps the count of bytes true while an entry is edited.
func (c *Content) change(e *Entry, edit func()) {
	c.bytes -= e.size()
	edit()
	if c.KeepsOutput != nil && !c.KeepsOutput(e.Call) {
		e.Output = ""
	}
	c.bytes += e.size()
}

func (c *Content) readOutput(p gjson.Result) {
	e := c.call(lineage.CallID(p.Get("call_id").Str))
	if e == nil {
		return
	}
	e.answered = true
	result, body := codex.ReadOutput(e.tool, textOf(p.Get("output")))
	if event.IsScript(e.Tool) {
		e = c.scriptWaitedFor(e)
		result, body = c.readScriptOutput(e, p.Get("output"), result, body)
	}
	command := c.processes[e.tool.Polled]
	if command != nil && (result.Exited || result.Process != 0) {
		c.readPoll(e, command, result, body)
		return
	}
	if result.Process != 0 && e.tool.Polled == 0 {
		c.processes[result.Process] = e
	}
	c.change(e, func() { e.takeResult(result, body) })
}

// takeResult adds what the model was told, unless an item has told more.
func (e *Entry) takeResult(result codex.ToolOutput, body string) {
	if e.itemised {
		e.Output = cmp.Or(e.Output, body)
		if (e.Status == Failed && e.ExitCode == nil) || e.Status == Stopped {
			e.Status = cmp.Or(statusOf(result.Cause), e.Status)
		}
		return
	}
	e.Output += body
	e.Status = statusOf(result.Cause)
	if result.Exited {
		e.ExitCode = &result.ExitCode
	} else if result.Process != 0 {
		e.Status = Running
	}
	if !strings.HasPrefix(e.Output, "Success") {
		e.Changes = nil
	}
}

// readPoll gives a command what a later call has learnt of it. That call stays only if it also typed something.
func (c *Content) readPoll(poll, command *Entry, result codex.ToolOutput, body string) {
	if !command.itemised {
		c.change(command, func() { command.takeResult(result, body) })
	}
	poll.Status = ""
	if poll.onlyWaits {
		poll.foldInto(command)
	}
}

// foldInto leaves out a call that another entry stands for.
func (e *Entry) foldInto(other *Entry) {
	e.folded = true
	other.Related = append(other.Related, e.Call)
}

// readItem finds the call that an item is about, or adds the entry of one that has no other record.
func (c *Content) readItem(it item, other Entry, edit func(e *Entry)) {
	e := c.call(it.id())
	if e == nil {
		other.Call = it.id()
		e = c.add(other)
		c.placeInScript(e)
	}
	c.change(e, func() {
		// A command can outlive the interrupt of its call, and its item then comes last.
		if e.Status != Interrupted {
			e.Status = statusOf(it.cause())
		}
		e.itemised = true
		edit(e)
	})
}

func (c *Content) readCommand(p gjson.Result) {
	it := itemOf(p)
	c.readItem(it, Entry{Kind: Command, Tool: event.CommandToolName, Text: commandLine(it.Get("command"))}, func(e *Entry) {
		e.Output = cmp.Or(it.Get("aggregated_output").Str, e.Output)
		code := it.Get("exit_code")
		switch {
		case e.Status == Interrupted:
			// That is how its call ended, whatever became of the process.
		case it.wasKilled():
			e.Status = Stopped
		case code.Type == gjson.Number && e.Status != Denied:
			e.ExitCode = new(code.Int())
		}
		// What a user runs with "!" is no call of the agent's, and so no failed one.
		if it.Get("source").Str == "user_shell" {
			e.Peer = "the user"
			e.Status = ""
		}
	})
}

func (c *Content) readPatch(p gjson.Result) {
	it := itemOf(p)
	c.readItem(it, Entry{Kind: Call, Tool: patchTool}, func(e *Entry) {
		e.Output = cmp.Or(e.Output, it.Get("stderr").Str+it.Get("stdout").Str)
		if len(e.Changes) > 0 {
			return
		}
		it.Get("changes").ForEach(func(path, change gjson.Result) bool {
			e.Changes = append(e.Changes, Change{cmp.Or(change.Get("type").Str, "update"), path.Str})
			if to := change.Get("move_path").Str; to != "" {
				e.Changes = append(e.Changes, Change{"move", to})
			}
			return true
		})
	})
}

func (c *Content) readMCPCall(p gjson.Result) {
	it := itemOf(p)
	call := it.mcpCall()
	tool := codex.CalledTool("mcp__"+call.Get("server").Str, call.Get("tool").Str, "")
	c.readItem(it, Entry{Kind: Call, Tool: tool.Name, Text: call.Get("arguments").Raw}, func(e *Entry) {
		e.Output = cmp.Or(it.Get("error.message").Str, it.Get("result.Err").Str,
			it.Get("result.structuredContent").String(), it.Get("result.Ok.structuredContent").String(),
			textOf(it.Get("result.content")), textOf(it.Get("result.Ok.content")), e.Output)
	})
}

func (c *Content) readDynamicCall(p gjson.Result) {
	it := itemOf(p)
	c.readItem(it, Entry{Kind: Call, Tool: it.Get("tool").Str, Text: it.Get("arguments").Raw}, func(e *Entry) {
		e.Output = cmp.Or(it.Get("error").Str, textOf(it.Get("content_items")), e.Output)
	})
}

func (c *Content) readDelegation(p gjson.Result) {
	it := itemOf(p)
	c.readItem(it, Entry{Kind: Call, Tool: it.Get("tool").Str, Text: it.Get("prompt").Str}, func(*Entry) {})
}

// readSpawned keeps a spawn a success, even if an interrupt takes its output.
func (c *Content) readSpawned(p gjson.Result) {
	it := itemOf(p)
	if e := c.call(it.id()); e != nil && it.Get("kind").Str == "started" {
		e.Status = ""
		e.itemised = true
	}
}

func (c *Content) readViewedImage(p gjson.Result) {
	it := itemOf(p)
	c.readItem(it, Entry{Kind: Call, Tool: viewImageTool, Text: strings.TrimPrefix(it.Get("path").Str, "file://")}, func(*Entry) {})
}

// readScriptedItem returns the reader of items that only repeat the model's own record, unless the call was in a script.
func readScriptedItem(tool string) func(*Content, gjson.Result) {
	return func(c *Content, p gjson.Result) {
		it := itemOf(p)
		if codex.CalledTool("", tool, it.id()).Scripted {
			c.readItem(it, Entry{Kind: Call, Tool: tool, Text: hostedInput(it.Result)}, func(*Entry) {})
		}
	}
}

func (c *Content) readExtension(p gjson.Result) { readScriptedItem(itemOf(p).extensionTool())(c, p) }

// readHostedCall returns the reader of a tool that the service runs itself. Its result is not in the transcript.
func readHostedCall(tool string) func(*Content, gjson.Result) {
	return func(c *Content, p gjson.Result) {
		c.add(Entry{Kind: Call, Call: lineage.CallID(p.Get("id").Str), Tool: tool, Text: hostedInput(p), Status: statusOf(item{p}.cause())})
	}
}

// hostedInput returns what was searched for, opened or drawn, each on a line.
func hostedInput(call gjson.Result) string {
	var lines []string
	for _, field := range []string{"action.query", "action.queries", "action.pattern", "action.url", "revised_prompt", "revisedPrompt"} {
		for _, value := range call.Get(field).Array() {
			if value.Str != "" && !slices.Contains(lines, value.Str) {
				lines = append(lines, value.Str)
			}
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), call.Get("query").Str)
}
