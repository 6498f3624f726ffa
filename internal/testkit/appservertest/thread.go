package appservertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Model is what threads use until they are given another. A million tokens of its input cost usdPerMillion.
const (
	Model         = "gpt-5.5"
	usdPerMillion = 5
)

// Thread writes what Codex 0.177.4 does, as far as a guard reads it.
type Thread struct {
	ID lineage.AgentID
	// Path is that of its transcript. It is empty for an ephemeral thread.
	Path string
	// Model and Output are for the calls that follow. Output is what each one's command prints.
	Model, Output string

	server *Server
	// turn is its latest, root the first in that one's chain of work, and outcome empty while it is open.
	turn, root event.TurnID
	outcome    event.Outcome
	goal       string
	// reviewer is the ID by which the server knows its turn, if that is one of /review.
	reviewer event.TurnID
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

// NewRoot returns an idle thread that a user has started.
func (s *Server) NewRoot() *Thread { return s.newThread("cli", "") }

// NewEphemeral returns one that has no transcript.
func (s *Server) NewEphemeral() *Thread { return s.newThread(nil, "") }

func (s *Server) newThread(source any, parent lineage.AgentID) *Thread {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &Thread{ID: lineage.AgentID(newID()), Model: Model, server: s}
	s.threads[t.ID] = t
	if source == nil {
		return t
	}
	now := time.Now()
	name := fmt.Sprintf("rollout-%s-%s.jsonl", now.Format("2006-01-02T15-04-05"), t.ID)
	t.Path = filepath.Join(s.Home, "sessions", filepath.FromSlash(now.Format("2006/01/02")), name)
	require.NoError(s.tb, os.MkdirAll(filepath.Dir(t.Path), 0o700))
	t.write("session_meta", Object{
		"id": t.ID, "timestamp": now, "source": source, "parent_thread_id": parent, "base_instructions": strings.Repeat("x", 20_000),
	})
	t.write("event_msg", Object{"type": "thread_settings_applied", "thread_settings": Object{}})
	return t
}

// Spawn returns a child, which is in a turn that this thread's has started.
func (t *Thread) Spawn() *Thread {
	child := t.NewChild()
	t.FollowUp(child)
	t.ReportSpawn(child)
	return child
}

// NewChild returns one that is idle, and of which this thread's transcript does not tell yet.
func (t *Thread) NewChild() *Thread {
	return t.server.newThread(Object{"subagent": Object{"thread_spawn": Object{"parent_thread_id": t.ID}}}, t.ID)
}

// ReportSpawn writes that this thread's turn has spawned a child.
func (t *Thread) ReportSpawn(child *Thread) {
	defer t.lock()()
	item := Object{"type": "SubAgentActivity", "id": newID(), "kind": "started", "agent_thread_id": child.ID}
	t.write("event_msg", Object{"type": "item_completed", "turn_id": t.turn, "item": item})
}

// Review starts a turn of /review, and returns the reviewer. The server does not tell of that thread.
func (t *Thread) Review() *Thread {
	reviewer := t.server.newThread(Object{"subagent": "review"}, t.ID)
	defer t.lock()()
	delete(t.server.threads, reviewer.ID)
	t.turn = event.TurnID(newID())
	t.write("event_msg", Object{"type": "item_completed", "turn_id": t.turn, "item": Object{"type": "EnteredReviewMode"}})
	reviewer.begin(t.turn, "")
	t.reviewer = reviewer.turn
	t.write("event_msg", Object{"type": "task_started", "turn_id": reviewer.turn, "root_turn_id": t.turn})
	t.setOutcome("")
	return reviewer
}

// FollowUp starts a turn of another thread.
func (t *Thread) FollowUp(other *Thread) {
	defer t.lock()()
	other.begin(t.root, "")
}

// Prompt starts a turn for a user.
func (t *Thread) Prompt() {
	defer t.lock()()
	t.begin("", "")
	t.writePrompt()
}

// Steer types into the turn that is running.
func (t *Thread) Steer() {
	defer t.lock()()
	t.writePrompt()
}

func (t *Thread) writePrompt() {
	t.write("event_msg", Object{"type": "item_completed", "item": Object{"type": "UserMessage"}})
}

// BeginUnasked starts a turn that has no prompt, or none yet.
func (t *Thread) BeginUnasked() {
	defer t.lock()()
	t.begin("", "")
}

// ContinueGoal starts a turn as Codex does for an active goal.
func (t *Thread) ContinueGoal() {
	defer t.lock()()
	t.begin("", "goal")
}

func (t *Thread) begin(root event.TurnID, trigger string) {
	t.turn = event.TurnID(newID())
	t.reviewer = ""
	t.root = root
	if root == "" {
		t.root = t.turn
	}
	t.write("event_msg", Object{
		"type":             "task_started",
		"turn_id":          t.turn,
		"root_turn_id":     t.root,
		"turn_attribution": Object{"turn_trigger": trigger},
	})
	t.write("turn_context", Object{"turn_id": t.turn, "root_turn_id": t.root, "model": t.Model})
	t.setOutcome("")
}

// SetGoal sets or resumes a goal, as a user does.
func (t *Thread) SetGoal() {
	defer t.lock()()
	t.setGoal("active")
}

func (t *Thread) setGoal(status string) {
	t.goal = status
	t.write("event_msg", Object{"type": "thread_goal_updated", "goal": Object{"status": status}})
}

// Spend makes a model call that runs a command. With the default Model it costs that much, which must be a dollar at most.
func (t *Thread) Spend(usd float64) {
	defer t.lock()()
	call := newID()
	usage := Object{"input_tokens": int64(usd * 1e6 / usdPerMillion), "cache_write_input_tokens": 0}
	t.write("response_item", Object{"type": "function_call", "name": "exec_command", "call_id": call})
	t.write("token_usage_record", Object{"thread_id": t.ID, "turn_id": t.turn, "response_id": call, "usage": usage})
	t.write("response_item", Object{"type": "function_call_output", "call_id": call, "output": t.Output})
}

// ReadPlan writes how far a limit of the plan is used. The plan's own limit has no name.
func (t *Thread) ReadPlan(limit string, percent float64) {
	defer t.lock()()
	window := Object{"used_percent": percent, "window_minutes": 300, "resets_at": time.Now().Add(5 * time.Hour).Unix()}
	limits := Object{"limit_id": "codex", "primary": window}
	if limit != "" {
		limits["limit_id"] = limit
		limits["limit_name"] = limit
	}
	t.write("event_msg", Object{"type": "token_count", "rate_limits": limits})
}

// Complete ends its turn.
func (t *Thread) Complete() {
	defer t.lock()()
	t.write("event_msg", Object{"type": "task_complete", "turn_id": t.turn, "last_agent_message": "done"})
	t.setOutcome(event.Completed)
}

func (t *Thread) interrupt(turn event.TurnID) error {
	if t.outcome != "" {
		return errors.New("no active turn to interrupt")
	}
	if active := cmp.Or(t.reviewer, t.turn); turn != active {
		return fmt.Errorf("expected active turn id %s but found %s", turn, active)
	}
	t.write("event_msg", Object{"type": "turn_aborted", "turn_id": t.turn})
	t.setOutcome(event.Interrupted)
	return nil
}

// Outcome is that of its latest turn, or empty while that is open.
func (t *Thread) Outcome() event.Outcome {
	defer t.lock()()
	return t.outcome
}

// Goal returns its goal's status.
func (t *Thread) Goal() string {
	defer t.lock()()
	return t.goal
}

func (t *Thread) setOutcome(outcome event.Outcome) {
	t.outcome = outcome
	if t.server.threads[t.ID] != nil {
		t.server.tell(Object{"method": "thread/status/changed", "params": Object{"threadId": t.ID, "status": t.status()}})
	}
}

func (t *Thread) status() Object {
	if t.turn != "" && t.outcome == "" {
		return Object{"type": "active"}
	}
	return Object{"type": "idle"}
}

func (t *Thread) lock() (unlock func()) {
	t.server.mu.Lock()
	return t.server.mu.Unlock
}

// write may run on the server's goroutine, where a test must not be ended.
func (t *Thread) write(kind string, payload Object) {
	if t.Path == "" {
		return
	}
	file, err := os.OpenFile(t.Path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.server.tb.Error(err)
		return
	}
	line := struct {
		Timestamp time.Time `json:"timestamp"`
		Type      string    `json:"type"`
		Payload   Object    `json:"payload"`
	}{time.Now(), kind, payload}
	assert.NoError(t.server.tb, errors.Join(json.NewEncoder(file).Encode(line), file.Close()))
}
