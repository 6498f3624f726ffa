package rollout

import (
	"bufio"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file and content_calls.go are the only ones that read content. Nothing that they return may be stored.

// EntryKind tells what an Entry is.
type EntryKind string

// The kinds of entry.
const (
	// Task is a user's prompt or another agent's task, and Mail any other message from an agent.
	Task EntryKind = "task"
	Mail EntryKind = "mail"
	// Remark is what the agent said on the way to its Answer.
	Remark EntryKind = "remark"
	Answer EntryKind = "answer"
	// Failure is the error with which a turn ended.
	Failure EntryKind = "failure"
	Command EntryKind = "command"
	// Call is one of any other tool.
	Call EntryKind = "call"
)

// Entry is one thing that an agent was told, did or said.
type Entry struct {
	Kind EntryKind
	At   event.Time
	// Turn and TurnStart are as a Turn has them.
	Turn      event.TurnID
	TurnStart event.Time
	// Peer is the agent that sent it, or that it is for.
	Peer string
	// Text is a message, a command line or a tool's input. It is empty if Encrypted.
	Text      string
	Encrypted bool

	// The rest is for a Command or a Call.
	Call   lineage.CallID
	Tool   string
	Output string
	Status Status
	// ExitCode is nil while a command runs, and where none was written.
	ExitCode *int64
	Changes  []Change
	// itemised means that Codex's own item has told the result, which is later and fuller than what the model was told.
	itemised, answered bool
}

func (e *Entry) size() int {
	return entryBytes + len(e.Text) + len(e.Output) + entryBytes*len(e.Changes)
}

const (
	// maxContentBytes is the memory past which the earliest entries but one are dropped.
	maxContentBytes = 64 << 20
	entryBytes      = 256
	// maxOpeningBytes is how far a first prompt is looked for.
	maxOpeningBytes = 2 << 20
)

// Content collects the entries of one thread from its files.
type Content struct {
	// Entries are in the order of the files. Dropped counts those that there was no room for.
	Entries []*Entry
	Dropped int
	// HasCopies means that a fork's first turns were left out.
	HasCopies bool

	thread lineage.AgentID
	isOwn  func(id event.TurnID, start event.Time) bool
	reader *Reader
	bytes  int
	calls  map[lineage.CallID][]*Entry
	// seen has the lines of earlier files, which a copy of one repeats, and read those of this file too.
	seen, read map[uint64]bool
	// pastCopies is set from the file's first own turn on.
	pastCopies bool
}

// NewContent takes the test by which a fork's own turns are told from the copies that it begins with.
func NewContent(thread lineage.AgentID, isOwn func(id event.TurnID, start event.Time) bool) *Content {
	return &Content{thread: thread, isOwn: isOwn, calls: map[lineage.CallID][]*Entry{}, seen: map[uint64]bool{}, read: map[uint64]bool{}}
}

// Begin returns the reader of one more file, from which the Content takes its entries.
func (c *Content) Begin() *Reader {
	maps.Copy(c.seen, c.read)
	c.reader, c.pastCopies = NewReader(State{}, c.thread, new(project.Locator)), false
	c.reader.listen = c.listen
	return c.reader
}

// FirstPrompt returns a thread's first task that is known to be its own, or "". It reports whether it has one, or is too long to have one still to come.
func FirstPrompt(thread lineage.AgentID, text *bufio.Reader) (prompt string, final bool) {
	c := NewContent(thread, nil)
	c.isOwn = func(event.TurnID, event.Time) bool { return c.reader.Turn.Own }
	reader := c.Begin()
	for read := int64(0); read < maxOpeningBytes; {
		taken, err := reader.readUpTo(text, 1)
		if i := slices.IndexFunc(c.Entries, func(e *Entry) bool { return e.Kind == Task }); i >= 0 {
			return c.Entries[i].Text, true
		}
		if read += taken; err != nil {
			return "", false
		}
	}
	return "", true
}

var contentReaders = map[string]func(*Content, gjson.Result){
	"event_msg user_message":      func(c *Content, p gjson.Result) { c.add(Entry{Kind: Task, Text: p.Get("message").Str}) },
	"item UserMessage":            func(c *Content, p gjson.Result) { c.add(Entry{Kind: Task, Text: textOf(p.Get("item.content"))}) },
	"response_item message":       (*Content).readMessage,
	"response_item agent_message": (*Content).readMail,
	"event_msg task_complete":     (*Content).readEnd,
	"event_msg turn_complete":     (*Content).readEnd,

	"response_item function_call":           (*Content).readCall,
	"response_item custom_tool_call":        (*Content).readCall,
	"response_item function_call_output":    (*Content).readOutput,
	"response_item custom_tool_call_output": (*Content).readOutput,

	"item CommandExecution":        (*Content).readCommand,
	"event_msg exec_command_end":   (*Content).readCommand,
	"item FileChange":              (*Content).readPatch,
	"event_msg patch_apply_end":    (*Content).readPatch,
	"item CollabAgentToolCall":     (*Content).readDelegation,
	"item SubAgentActivity":        (*Content).readSpawned,
	"event_msg sub_agent_activity": (*Content).readSpawned,
	"item McpToolCall":             (*Content).readMCPCall,
}

func (c *Content) listen(kind string, l line) {
	r, read := c.reader, contentReaders[kind]
	if read == nil || r.Thread.ID != c.thread || !l.isWhole() {
		return
	}
	if c.pastCopies = c.pastCopies || r.Thread.Source == "" || c.isOwn(r.Turn.ID, r.Turn.Start); !c.pastCopies {
		c.HasCopies = true
		return
	}
	if hash := xxhash.Sum64String(string(l)); !c.seen[hash] {
		c.read[hash] = true
		read(c, gjson.Parse(strings.Clone(l.get("payload").Raw)))
	}
	for c.bytes > maxContentBytes && len(c.Entries) > 2 {
		dropped := c.Entries[1]
		if c.calls[dropped.Call] = slices.DeleteFunc(c.calls[dropped.Call], func(e *Entry) bool { return e == dropped }); len(c.calls[dropped.Call]) == 0 {
			delete(c.calls, dropped.Call)
		}
		c.Entries[0], c.Entries[1] = nil, c.Entries[0]
		c.Entries, c.bytes, c.Dropped = c.Entries[1:], c.bytes-dropped.size(), c.Dropped+1
	}
}

func (c *Content) add(e Entry) *Entry {
	e.At, e.Turn, e.TurnStart = c.reader.Now, c.reader.Turn.ID, c.reader.Turn.Start
	// With a real model, only the service can read what v2 agents send each other.
	if e.Peer != "" && (strings.HasPrefix(e.Text, "gAAAA") || e.Text == "[plaintext]") {
		e.Text, e.Encrypted = "", true
	}
	c.Entries, c.bytes = append(c.Entries, &e), c.bytes+e.size()
	return &e
}

// textOf takes a text, or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.Array() {
		parts = append(parts, cmp.Or(part.Get("text").Str, "["+part.Get("type").Str+"]"))
	}
	return strings.Join(parts, "\n")
}

func (c *Content) readMessage(p gjson.Result) {
	switch role, text := p.Get("role").Str, textOf(p.Get("content")); {
	case role == "assistant" && p.Get("phase").Str == "final_answer":
		c.add(Entry{Kind: Answer, Text: text})
	case role == "assistant":
		c.add(Entry{Kind: Remark, Text: text})
	// Only the earliest format has no other record of a prompt. Codex's own context is in tags.
	case role == "user" && c.reader.isBare && !strings.HasPrefix(text, "<"):
		c.add(Entry{Kind: Task, Text: text})
	}
}

func (c *Content) readMail(p gjson.Result) {
	head, text, hasHead := strings.Cut(p.Get("content.0.text").Str, "Payload:\n")
	e := Entry{Kind: Mail, Peer: p.Get("author").Str, Text: cmp.Or(p.Get("content.#.encrypted_content|0").Str, text)}
	if !hasHead {
		e.Text = cmp.Or(e.Text, head)
	} else if strings.HasPrefix(head, "Message Type: NEW_TASK") {
		e.Kind = Task
	}
	c.add(e)
}

func (c *Content) readEnd(p gjson.Result) {
	if message := p.Get("error.message").Str; message != "" {
		c.add(Entry{Kind: Failure, Text: message})
	}
	answer := p.Get("last_agent_message").Str
	for _, e := range slices.Backward(c.Entries) {
		if e.TurnStart != c.reader.Turn.Start {
			break
		}
		if (e.Kind == Remark || e.Kind == Answer) && answer != "" {
			e.Kind, answer = Answer, ""
		}
	}
	if answer != "" {
		c.add(Entry{Kind: Answer, Text: answer})
	}
}
