package rollout

import (
	"bufio"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// This file and the other content_*.go are the only ones that read content. Nothing that they return may be stored.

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
	// Context is what an editor put before a Task, such as the open files.
	Context string

	// The rest is for a Command or a Call.
	Call lineage.CallID
	// Related are the other calls that it stands for: the script that made it, and those that waited for it.
	Related []lineage.CallID
	Tool    string
	Output  string
	Status  Status
	// ExitCode is nil while a command runs, and where none was written.
	ExitCode *int64
	Changes  []Change

	tool event.Tool
	// itemised means that Codex's own item has told the result, which is later and fuller than what the model was told.
	itemised, answered bool
	// onlyWaits marks a call that asks for more of a command's output. It is folded if that command's entry stands for it.
	onlyWaits, folded bool
	// script is set on a script. cell is Codex's name for it while it runs, or for the one that a call waits for.
	script *script
	cell   string
}

func (e *Entry) size() int {
	return entryBytes + len(e.Text) + len(e.Context) + len(e.Output) + entryBytes*len(e.Changes)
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
	// Dropped counts the entries that there was no room for.
	Dropped int
	// HasCopies means that a fork's first turns were left out.
	HasCopies bool
	// KeepsOutput, if it is set, chooses the calls whose outputs are kept. The others then take little room.
	KeepsOutput func(lineage.CallID) bool

	thread  lineage.AgentID
	isOwn   func(id event.TurnID, start event.Time) bool
	reader  *Reader
	entries []*Entry
	bytes   int
	calls   map[lineage.CallID][]*Entry
	// processes has the commands that were left running, and scripts the latest scripts.
	processes map[int64]*Entry
	scripts   []*Entry
	// task is the latest Task. goal is the objective that the thread was last given, and goalTask the Task that gave it.
	task, goalTask *Entry
	goal           string
	// seen has the lines of earlier files, which a copy of one repeats, and read those of this file too.
	seen, read map[uint64]bool
	// pastCopies is set from the file's first own turn on.
	pastCopies bool
}

// NewContent takes the test by which a fork's own turns are told from the copies that it begins with.
func NewContent(thread lineage.AgentID, isOwn func(id event.TurnID, start event.Time) bool) *Content {
	return &Content{
		thread:    thread,
		isOwn:     isOwn,
		calls:     map[lineage.CallID][]*Entry{},
		processes: map[int64]*Entry{},
		seen:      map[uint64]bool{},
		read:      map[uint64]bool{},
	}
}

// Entries returns what has been read, in the order of the files.
func (c *Content) Entries() []*Entry {
	var shown []*Entry
	for _, e := range c.entries {
		// The reader gives up on a call when its turn is over.
		if e.Status == Unanswered && c.reader.pending(e.Call) < 0 {
			e.Status = Interrupted
		}
		if e.script != nil && !e.folded {
			e = c.showScript(e)
		}
		if e != nil && !e.folded {
			shown = append(shown, e)
		}
	}
	return shown
}

// Begin returns the reader of one more file, from which the Content takes its entries.
func (c *Content) Begin() *Reader {
	maps.Copy(c.seen, c.read)
	c.reader = NewReader(State{}, c.thread, new(project.Locator))
	c.pastCopies = false
	c.reader.listen = c.listen
	return c.reader
}

// FirstPrompt returns a thread's first task that is known to be its own, or "".
// It reports whether the thread has such a task, or is too long to have one still to come.
func FirstPrompt(thread lineage.AgentID, text *bufio.Reader) (prompt string, final bool) {
	c := NewContent(thread, nil)
	c.isOwn = func(event.TurnID, event.Time) bool { return c.reader.Turn.Own }
	reader := c.Begin()
	for read := int64(0); read < maxOpeningBytes; {
		taken, err := reader.readUpTo(text, 1)
		if i := slices.IndexFunc(c.entries, func(e *Entry) bool { return e.Kind == Task }); i >= 0 {
			return c.entries[i].Text, true
		}
		read += taken
		if err != nil {
			return "", false
		}
	}
	return "", true
}

var contentReaders = map[string]func(*Content, gjson.Result){
	"event_msg user_message":        func(c *Content, p gjson.Result) { c.addPrompt(p.Get("message").Str) },
	"item UserMessage":              func(c *Content, p gjson.Result) { c.addPrompt(textOf(p.Get("item.content"))) },
	"event_msg thread_goal_updated": (*Content).readGoal,
	"event_msg entered_review_mode": (*Content).readReview,
	"item EnteredReviewMode":        (*Content).readReview,
	"response_item message":         (*Content).readMessage,
	"response_item agent_message":   (*Content).readMail,
	"event_msg task_complete":       (*Content).readEnd,
	"event_msg turn_complete":       (*Content).readEnd,

	"response_item function_call":           (*Content).readCall,
	"response_item custom_tool_call":        (*Content).readCall,
	"response_item local_shell_call":        (*Content).readLocalShell,
	"response_item function_call_output":    (*Content).readOutput,
	"response_item custom_tool_call_output": (*Content).readOutput,
	"response_item web_search_call":         readHostedCall(searchTool),
	"response_item image_generation_call":   readHostedCall(drawImageTool),

	"item CommandExecution":                (*Content).readCommand,
	"event_msg exec_command_end":           (*Content).readCommand,
	"item FileChange":                      (*Content).readPatch,
	"event_msg patch_apply_end":            (*Content).readPatch,
	"item CollabAgentToolCall":             (*Content).readDelegation,
	"item SubAgentActivity":                (*Content).readSpawned,
	"event_msg sub_agent_activity":         (*Content).readSpawned,
	"item McpToolCall":                     (*Content).readMCPCall,
	"event_msg mcp_tool_call_end":          (*Content).readMCPCall,
	"item DynamicToolCall":                 (*Content).readDynamicCall,
	"event_msg dynamic_tool_call_response": (*Content).readDynamicCall,
	"item ImageView":                       (*Content).readViewedImage,
	"event_msg view_image_tool_call":       (*Content).readViewedImage,
	"item WebSearch":                       readScriptedItem(searchTool),
	"event_msg web_search_end":             readScriptedItem(searchTool),
	"item ImageGeneration":                 readScriptedItem(drawImageTool),
	"event_msg image_generation_end":       readScriptedItem(drawImageTool),
	"item Extension":                       (*Content).readExtension,
}

func (c *Content) listen(kind string, l line) {
	r := c.reader
	read := contentReaders[kind]
	if read == nil || r.Thread.ID != c.thread || !l.isWhole() {
		return
	}
	c.pastCopies = c.pastCopies || r.Thread.Source == "" || c.isOwn(r.Turn.ID, r.Turn.Start)
	if !c.pastCopies {
		c.HasCopies = true
		return
	}
	if hash := xxhash.Sum64String(string(l)); !c.seen[hash] {
		c.read[hash] = true
		read(c, gjson.Parse(strings.Clone(l.get("payload").Raw)))
	}
	for c.bytes > maxContentBytes && len(c.entries) > 2 {
		c.dropSecond()
	}
}

// dropSecond makes room. The first entry stays, as it is what the thread was asked.
func (c *Content) dropSecond() {
	dropped := c.entries[1]
	isDropped := func(e *Entry) bool { return e == dropped }
	c.calls[dropped.Call] = slices.DeleteFunc(c.calls[dropped.Call], isDropped)
	if len(c.calls[dropped.Call]) == 0 {
		delete(c.calls, dropped.Call)
	}
	c.scripts = slices.DeleteFunc(c.scripts, isDropped)
	maps.DeleteFunc(c.processes, func(_ int64, e *Entry) bool { return isDropped(e) })
	c.entries[1] = c.entries[0]
	c.entries[0] = nil
	c.entries = c.entries[1:]
	c.bytes -= dropped.size()
	c.Dropped++
}

// returnsToGoal reports that the model is at work in a turn that Codex began for a goal, after some other task.
func (c *Content) returnsToGoal() bool {
	r := c.reader
	hasLeftGoal := c.goalTask != nil && c.task.Text != c.goalTask.Text
	worksUnprompted := !r.Signs.Prompted && r.Turn.Answered
	if !hasLeftGoal || !worksUnprompted {
		return false
	}
	return c.entries[len(c.entries)-1].TurnStart != r.Turn.Start
}

func (c *Content) add(e Entry) *Entry {
	// Such a turn has no prompt, and its answer would seem to be to the last one.
	if e.Kind != Task && c.returnsToGoal() {
		c.add(Entry{Kind: Task, Text: c.goalTask.Text})
	}
	e.At = c.reader.Now
	e.Turn = c.reader.Turn.ID
	e.TurnStart = c.reader.Turn.Start
	// With a real model, only the service can read what v2 agents send each other.
	if e.Peer != "" && (strings.HasPrefix(e.Text, "gAAAA") || e.Text == "[plaintext]") {
		e.Text = ""
		e.Encrypted = true
	}
	if e.script != nil {
		c.scripts = appendBounded(c.scripts, &e, maxScripts)
	}
	if e.Kind == Task {
		c.task = &e
	}
	c.entries = append(c.entries, &e)
	c.bytes += e.size()
	return &e
}

// textOf takes a text, or a list of parts.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.Array() {
		parts = append(parts, partText(part))
	}
	return strings.Join(parts, "\n")
}

// partText names a part that has no text, such as an image.
func partText(part gjson.Result) string {
	if text := part.Get("text"); text.Exists() {
		return text.Str
	}
	return "[" + strings.TrimPrefix(part.Get("type").Str, "input_") + "]"
}

// requestHeading is what editors and the desktop app put between their own text and the user's.
var requestHeading = regexp.MustCompile(`(?m)^## My request(?: for Codex)?:`)

// SplitPrompt returns a user's own words, and what an editor put before them. If the user wrote none, the editor's are the request.
func SplitPrompt(prompt string) (request, context string) {
	headings := requestHeading.FindAllStringIndex(prompt, -1)
	if len(headings) == 0 {
		return prompt, ""
	}
	last := headings[len(headings)-1]
	context = strings.TrimSpace(prompt[:last[0]])
	request = strings.TrimSpace(prompt[last[1]:])
	if request == "" {
		return context, ""
	}
	return request, context
}

func (c *Content) addPrompt(prompt string) {
	request, context := SplitPrompt(prompt)
	c.add(Entry{Kind: Task, Text: request, Context: context})
}

// readGoal takes an objective that the user has set. The record is repeated as the goal is worked on, and a model can set one too.
func (c *Content) readGoal(p gjson.Result) {
	objective := p.Get("goal.objective").Str
	isModels := slices.ContainsFunc(c.reader.Pending, func(call PendingCall) bool { return call.Tool.Name == "create_goal" })
	if objective == c.goal || objective == "" {
		return
	}
	if !isModels {
		c.add(Entry{Kind: Task, Text: objective})
	}
	c.goal = objective
	c.goalTask = c.task
}

// readReview stands for the prompt that /review does not have.
func (c *Content) readReview(p gjson.Result) {
	c.add(Entry{Kind: Task, Text: strings.TrimSpace("/review " + itemOf(p).Get("user_facing_hint").Str)})
}

func (c *Content) readMessage(p gjson.Result) {
	switch role, text := p.Get("role").Str, textOf(p.Get("content")); {
	case role == "assistant" && p.Get("phase").Str == "final_answer":
		c.add(Entry{Kind: Answer, Text: text})
	case role == "assistant":
		c.add(Entry{Kind: Remark, Text: text})
	// Only the earliest format has no other record of a prompt. Codex's own context is in tags.
	case role == "user" && c.reader.isBare && !strings.HasPrefix(text, "<"):
		c.addPrompt(text)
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
	for _, e := range slices.Backward(c.entries) {
		if e.TurnStart != c.reader.Turn.Start {
			break
		}
		if (e.Kind == Remark || e.Kind == Answer) && answer != "" {
			e.Kind = Answer
			answer = ""
		}
	}
	if answer != "" {
		c.add(Entry{Kind: Answer, Text: answer})
	}
}
