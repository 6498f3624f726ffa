package rollout

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// State is what a Reader needs to go on in a file. It has no content.
type State struct {
	Thread Thread
	// Copied has the threads whose headers the file may repeat, its own too.
	Copied []lineage.AgentID
	// OwnFrom is the ordinal of the first line that is no copy, or 0 if the header does not say.
	OwnFrom int64
	// Directory is where the thread began, and Checkout is about that folder.
	Directory string
	Checkout  Checkout
	// Continues is for the next Part. InBody is set after the headers.
	Continues, InBody bool
	// Now is the time of the latest line that was of use.
	Now event.Time

	// Turn has no calls.
	Turn  Turn
	Signs TurnSigns
	// GoalJustSet means that the next turn is for a goal that the user has set or resumed.
	GoalJustSet bool
	// Effort and Tier are for the next model call.
	Effort string
	Tier   TierState

	Usage UsageState
	// Pending are the tool calls that have no output yet. Serial counts the calls since Usage.Total changed.
	Pending []PendingCall
	Serial  int64
	Calls   CallState
}

// Reader turns the lines of one file into Parts.
type Reader struct {
	State
	projects *project.Locator
	// parts are those of the threads before this one, in files that were joined.
	parts []Part
	part  Part
	// changed means that Turn is not yet in part as it is now.
	changed    bool
	modelCalls []ModelCall
	toolCalls  []ToolCall
	// long holds a line that the buffer does not.
	long []byte
	// lineIsDamaged is about the line that is being read, and the other two about the last Read.
	lineIsDamaged  bool
	damagedLines   []Span
	endsInTornLine bool
	// listen, if set, is given each line after it has been read. isBare is set by one in the earliest format.
	listen func(kind string, l line)
	isBare bool
	// skips, if set, chooses the lines that are not read at all.
	skips func(kind string, l line) bool
}

// NewReader goes on from a state, or with the zero State begins a file. If that
// has no header, its lines are taken to be those of the thread named, if any.
func NewReader(from State, named lineage.AgentID, projects *project.Locator) *Reader {
	from.Thread.ID = cmp.Or(from.Thread.ID, named)
	return &Reader{State: from, projects: projects}
}

// Take returns what has been read since it was last called.
func (r *Reader) Take() []Part {
	r.closePart()
	parts := r.parts
	r.parts = nil
	return parts
}

func (r *Reader) closePart() {
	r.flushTurn()
	isNew := len(r.Copied) > 0 && !r.Continues
	hasNews := isNew || len(r.part.Turns) > 0 || r.part.Damaged
	if r.Thread.ID != "" && hasNews {
		r.part.Thread = r.Thread
		r.part.Continues = !isNew
		r.parts = append(r.parts, r.part)
		r.Continues = len(r.Copied) > 0
	}
	r.part = Part{}
}

func (r *Reader) flushTurn() {
	if r.changed {
		turn := r.Turn
		turn.ModelCalls = append([]ModelCall(nil), r.modelCalls...)
		turn.ToolCalls = append([]ToolCall(nil), r.toolCalls...)
		r.part.Turns = append(r.part.Turns, turn)
	}
	r.changed = false
	// The next turn's calls take the same memory.
	r.modelCalls = r.modelCalls[:0]
	r.toolCalls = r.toolCalls[:0]
}

// readers has every kind of record that is of use. No other is read past its type.
var readers = map[string]func(*Reader, line){
	"session_meta":       (*Reader).readHeader,
	"turn_context":       (*Reader).readContext,
	"token_usage_record": (*Reader).readUsageRecord,

	"inter_agent_communication_metadata": (*Reader).readMail,

	"event_msg task_started":            (*Reader).readStart,
	"event_msg turn_started":            (*Reader).readStart,
	"event_msg user_message":            (*Reader).readPrompt,
	"event_msg task_complete":           (*Reader).readEnd,
	"event_msg turn_complete":           (*Reader).readEnd,
	"event_msg turn_aborted":            (*Reader).readAbort,
	"event_msg entered_review_mode":     (*Reader).readReview,
	"event_msg exited_review_mode":      (*Reader).readFindings,
	"event_msg context_compacted":       (*Reader).readCompaction,
	"event_msg thread_settings_applied": (*Reader).readSettings,
	"event_msg thread_rolled_back":      (*Reader).readRevert,
	"event_msg thread_goal_updated":     (*Reader).readGoalChange,
	"event_msg token_count":             (*Reader).readTokenCount,

	"item UserMessage":       (*Reader).readPrompt,
	"item ExitedReviewMode":  (*Reader).readFindings,
	"item EnteredReviewMode": (*Reader).readReview,
	"item ContextCompaction": (*Reader).readCompaction,

	"response_item function_call":         (*Reader).readCall,
	"response_item custom_tool_call":      (*Reader).readCall,
	"response_item local_shell_call":      (*Reader).readLocalShell,
	"response_item web_search_call":       readHosted(searchTool),
	"response_item image_generation_call": readHosted(drawImageTool),

	// Each item is followed by the event that legacy files have in its place.
	"item SubAgentActivity":                (*Reader).readActivity,
	"event_msg sub_agent_activity":         (*Reader).readActivity,
	"item CollabAgentToolCall":             (*Reader).readDelegation,
	"event_msg collab_agent_spawn_end":     (*Reader).readSpawnEnd,
	"item CommandExecution":                readItemOf(event.CommandToolName),
	"event_msg exec_command_end":           readItemOf(event.CommandToolName),
	"item FileChange":                      readItemOf(patchTool),
	"event_msg patch_apply_end":            readItemOf(patchTool),
	"item McpToolCall":                     (*Reader).readMCPCall,
	"event_msg mcp_tool_call_end":          (*Reader).readMCPCall,
	"item DynamicToolCall":                 (*Reader).readDynamicCall,
	"event_msg dynamic_tool_call_response": (*Reader).readDynamicCall,
	"item WebSearch":                       readItemOf(searchTool),
	"event_msg web_search_end":             readItemOf(searchTool),
	"item ImageView":                       readItemOf(viewImageTool),
	"event_msg view_image_tool_call":       readItemOf(viewImageTool),
	"item ImageGeneration":                 readItemOf(drawImageTool),
	"event_msg image_generation_end":       readItemOf(drawImageTool),
	"item Extension":                       (*Reader).readExtension,
}

// Line reads one record. It keeps no hold on the text.
func (r *Reader) Line(text []byte) {
	l := asLine(text)
	kind := l.get("type").Str
	switch kind {
	case "event_msg", "response_item":
		kind += " " + l.get("payload.type").Str
		if kind == "event_msg item_completed" {
			kind = "item " + l.get("payload.item.type").Str
		}
	case "", "message", "function_call", "function_call_output":
		if l.isBare() {
			r.readBare(kind, l)
			return
		}
	}
	r.read(kind, l)
}

func (r *Reader) read(kind string, l line) {
	if r.skips != nil && r.skips(kind, l) {
		return
	}
	switch read := readers[kind]; {
	case kind == "response_item function_call_output", kind == "response_item custom_tool_call_output":
		r.readOutput(l)
	case kind == "response_item reasoning", kind == "response_item message" && l.get("payload.role").Str == "assistant":
		r.noteAnswer(l)
	case kind == "response_item message", kind == "response_item agent_message":
		r.noteMessage(l)
		r.readInput(l)
	case kind == "compacted":
		r.Usage.Prelude.Break = Compacted // Only its type is of use, so that no figure suffers if the long line is torn.
	case read != nil && l.isWhole():
		read(r, l)
	case read != nil, l.isTornBeforeKind(kind):
		r.noteLostLines()
	}
	r.followCheckouts(kind, l)
	r.InBody = r.InBody || kind != "session_meta"
	if r.listen != nil {
		r.listen(kind, l)
	}
}

// isBare reports a record in the earliest format, which has no envelope.
func (l line) isBare() bool { return len(l) > 0 && !l.get("payload").Exists() && l.isWhole() }

func (r *Reader) readBare(kind string, l line) {
	r.isBare = true
	kind = "response_item " + kind
	if l.isRecord() {
		kind = "session_meta"
	}
	r.read(kind, `{"payload":`+l+`}`)
}

// touch notes that the turn was at work when a line was written.
func (r *Reader) touch(l line) {
	r.readTime(l)
	if r.Turn.Start == 0 && r.Turn.ID == "" {
		r.beginTurn(l, "")
	}
	r.changed = true
	if r.Turn.Outcome == "" {
		r.Turn.End = max(r.Turn.End, r.Now)
	}
}

// isTornBeforeKind reports a line that is not whole, and of whose kind too little is left to tell whether the line matters.
func (l line) isTornBeforeKind(kind string) bool {
	lacksKind := kind == "" || kind[len(kind)-1] == ' '
	return len(l) > 0 && lacksKind && !l.isWhole()
}
