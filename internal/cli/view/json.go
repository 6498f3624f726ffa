package view

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Record is an agent in JSON. What nothing proves is null.
type Record struct {
	AgentID        string   `json:"agent_id"`
	SessionID      *string  `json:"session_id"`
	ParentID       *string  `json:"parent_agent_id"`
	SpawnCallID    *string  `json:"spawn_tool_use_id"`
	Scope          string   `json:"scope"`
	Evidence       *string  `json:"evidence"`
	Gap            *string  `json:"gap"`
	Depth          *int     `json:"depth"`
	Name           *string  `json:"name"`
	Role           *string  `json:"role"`
	Model          *string  `json:"model"`
	Tier           *string  `json:"service_tier"`
	Effort         *string  `json:"effort"`
	Project        *string  `json:"project"`
	TitleThread    bool     `json:"title_thread"`
	Partial        bool     `json:"partial"`
	SideThread     *string  `json:"side_thread"`
	ServesID       *string  `json:"serves_agent_id"`
	State          *string  `json:"state"`
	Outcome        *string  `json:"outcome"`
	Cause          *Cause   `json:"cause"`
	Period                  // the agent's own
	Spend                   // the agent's own
	ReportedUSD    *float64 `json:"reported_cost_usd"`
	ApprovalWaitMS int64    `json:"approval_wait_ms"`
	TimedOutWaits  int      `json:"timed_out_waits"`
	Turns          int      `json:"turns"`
	ModelCalls     int      `json:"model_calls"`
	ToolCalls      int      `json:"tool_calls"`
	FailedCalls    int      `json:"failed_calls"`
	Spawns         []Spawn  `json:"spawns"`
	Stops          []Stop   `json:"stops,omitempty"`
	Warmup         Usage    `json:"warmup"`
	Background     *Spend   `json:"background"`
	Subtree        Subtree  `json:"with_descendants"`
	// Hits are only those of a search.
	Hits []HitRecord `json:"hits,omitzero"`
}

// Spend is the usage and list price of some model calls. Unknown usage is null.
type Spend struct {
	Input         *int64   `json:"input_tokens"`
	Cached        *int64   `json:"cached_tokens"`
	CacheWrite    *int64   `json:"cache_write_tokens"`
	Output        *int64   `json:"output_tokens"`
	Reasoning     *int64   `json:"reasoning_tokens"`
	CostUSD       *float64 `json:"cost_usd"`
	CostEstimated bool     `json:"cost_estimated"`
	UnpricedCalls int      `json:"unpriced_calls"`
}

// newSpend gives the priced part of the cost, and none if no call has a price.
func newSpend(tokens event.Tokens, cost agenttree.Cost) Spend {
	spend := Spend{
		Input:         &tokens.Input,
		Cached:        &tokens.Cached,
		CacheWrite:    &tokens.CacheWrite,
		Output:        &tokens.Output,
		Reasoning:     &tokens.Reasoning,
		CostEstimated: cost.Estimated,
		UnpricedCalls: cost.LeftOut(),
	}
	if cost.Priced > 0 || cost.LeftOut() == 0 {
		spend.CostUSD = roundUSD(&cost.USD)
	}
	return spend
}

// roundUSD drops the noise of adding up binary fractions.
func roundUSD(usd *float64) *float64 {
	if usd == nil {
		return nil
	}
	return new(math.Round(*usd*1e9) / 1e9)
}

// Usage is event.Tokens in JSON.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	Cached     int64 `json:"cached_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Output     int64 `json:"output_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

// Period runs from the first activity to the last. ActiveMS is the part of it in turns.
type Period struct {
	Start      *time.Time `json:"start"`
	End        *time.Time `json:"end"`
	DurationMS *int64     `json:"duration_ms"`
	ActiveMS   *int64     `json:"active_ms"`
}

// Subtree sums up an agent and its descendants.
type Subtree struct {
	Agents int `json:"agents"`
	Period
	Spend
}

// Cause is event.Cause in JSON.
type Cause struct {
	Type       *string `json:"type"`
	HTTPStatus *int64  `json:"http_status"`
	ExitCode   *int64  `json:"exit_code"`
	Refusal    *string `json:"refusal"`
	// Reached and Limit are only in the cause of a turn that a guard has interrupted.
	Reached *float64 `json:"reached,omitempty"`
	Limit   float64  `json:"limit,omitzero"`
}

// Stop is a turn of an agent's that a guard has interrupted.
type Stop struct {
	TurnID string `json:"turn_id"`
	Cause  *Cause `json:"cause"`
}

// Spawn is a spawn call that an agent made.
type Spawn struct {
	CallID  *string `json:"tool_use_id"`
	Status  *string `json:"status"`
	ChildID *string `json:"spawned_agent_id"`
	Cause   *Cause  `json:"cause"`
}

// NewRecord describes an agent of the session.
func NewRecord(session *agenttree.Session, node *Node) Record {
	record := Record{
		AgentID:        node.ID,
		SessionID:      orNull(node.SessionID),
		ParentID:       orNull(node.ParentID),
		SpawnCallID:    orNull(node.SpawnCallID),
		Scope:          node.Scope,
		Evidence:       orNull(node.Evidence),
		Gap:            orNull(string(node.Gap)),
		Name:           orNull(node.Name),
		Role:           orNull(node.Role),
		Model:          orNull(node.Model),
		Tier:           orNull(node.Tier),
		Effort:         orNull(node.Effort),
		Project:        orNull(session.Project),
		Partial:        session.Partial,
		TitleThread:    node.Side == event.Title,
		SideThread:     orNull(string(node.Side)),
		ServesID:       orNull(node.ServesID),
		State:          orNull(node.State),
		Outcome:        orNull(node.Outcome),
		Cause:          newCause(node.Cause),
		Period:         newPeriod(node.Start, node.End, node.Active),
		ReportedUSD:    roundUSD(node.ReportedUSD),
		ApprovalWaitMS: node.ApprovalWait.Milliseconds(),
		TimedOutWaits:  node.TimedOutWaits,
		FailedCalls:    node.FailedCalls(),
		Warmup:         Usage(node.Warmup),
		Spawns:         []Spawn{},
		Subtree:        Subtree{Agents: 1 + node.Descendants, Period: newPeriod(node.First, node.Last, node.TotalActive)},
	}
	if !node.UsageUnknown {
		record.Spend = newSpend(node.Own, node.OwnCost)
	}
	if node.OwnCost.Unpriced > 0 {
		record.CostUSD = nil
	}
	if !node.totalUnknown() {
		record.Subtree.Spend = newSpend(node.Total, node.TotalCost)
	}
	if node.BackgroundCost.Calls() > 0 {
		record.Background = new(newSpend(node.Background, node.BackgroundCost))
	}
	for _, turn := range node.Stops() {
		record.Stops = append(record.Stops, Stop{TurnID: turn.TurnID, Cause: newCause(turn.Cause)})
	}
	if node.Depth >= 0 {
		record.Depth = &node.Depth
	}
	for _, step := range node.Steps {
		switch step.Kind {
		case agenttree.StepTurn:
			record.Turns++
		case agenttree.StepModel:
			if !step.Background {
				record.ModelCalls++
			}
		case agenttree.StepSpawn:
			record.ToolCalls++
			record.Spawns = append(record.Spawns, Spawn{
				CallID:  orNull(step.CallID),
				Status:  orNull(step.SpawnStatus),
				ChildID: orNull(step.ChildID),
				Cause:   newCause(step.Cause),
			})
		default:
			record.ToolCalls++
		}
	}
	return record
}

func newCause(cause event.Cause) *Cause {
	return orNull(Cause{
		Type:       orNull(string(cause.Type)),
		HTTPStatus: orNull(cause.HTTPStatus),
		ExitCode:   orNull(cause.ExitCode),
		Refusal:    orNull(string(cause.Refusal)),
		Reached:    roundUSD(orNull(cause.Reached)),
		Limit:      cause.Limit,
	})
}

func newPeriod(start, end time.Time, active time.Duration) Period {
	d, known := elapsed(start, end)
	if !known {
		return Period{}
	}
	return Period{Start: new(start.UTC()), End: new(end.UTC()), DurationMS: new(d.Milliseconds()), ActiveMS: new(active.Milliseconds())}
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// JSON writes {"agents": [...]}, session by session and each parent before its children.
func JSON(w io.Writer, tree *agenttree.Tree, options Options) error {
	writer := NewJSONWriter(w, options)
	if err := writer.Write(tree); err != nil {
		return err
	}
	return writer.Close()
}

// JSONWriter writes the document of JSON from any number of trees, and keeps none of them.
type JSONWriter struct {
	// out keeps the first error for Flush.
	out     *bufio.Writer
	options Options
	started bool
	// Unread means that whole sessions may be missing. It must be set before Close.
	Unread bool
}

// NewJSONWriter returns a writer that has written nothing yet.
func NewJSONWriter(w io.Writer, options Options) *JSONWriter {
	return &JSONWriter{out: bufio.NewWriter(w), options: options}
}

const agentsOpening = "{\n  \"agents\": ["

// Write adds a tree's agents.
func (j *JSONWriter) Write(tree *agenttree.Tree) error {
	const margin = "    "
	for _, session := range tree.Sessions {
		for node := range Walk(Nodes(session)) {
			if !j.options.shows(node) {
				continue
			}
			before := ","
			if !j.started {
				before = agentsOpening
				j.started = true
			}
			fmt.Fprint(j.out, before, "\n", margin)
			record := NewRecord(session, node)
			record.Hits = newHitRecords(node.Agent, j.options.Hits[session.Key()])
			if err := encodeJSON(j.out, record, margin); err != nil {
				return err
			}
		}
	}
	return j.out.Flush()
}

// Close ends the document.
func (j *JSONWriter) Close() error {
	before := agentsOpening
	if j.started {
		before = "\n  "
	}
	fmt.Fprint(j.out, before, "]")
	if j.Unread {
		fmt.Fprint(j.out, ",\n  \"unread_records\": true")
	}
	fmt.Fprint(j.out, "\n}\n")
	return j.out.Flush()
}

func writeJSON[T any](w io.Writer, document T) error {
	out := bufio.NewWriter(w)
	if err := encodeJSON(out, document, ""); err != nil {
		return err
	}
	fmt.Fprintln(out)
	return out.Flush()
}

// encodeJSON also escapes the control characters beyond ASCII's, which JSON
// allows in a string and a terminal would obey.
func encodeJSON[T any](out *bufio.Writer, value T, margin string) error {
	text, err := json.MarshalIndent(value, margin, "  ")
	for _, r := range string(text) {
		if r == '\n' || unicode.IsGraphic(r) {
			_, _ = out.WriteRune(r) // Flush returns the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return err
}
