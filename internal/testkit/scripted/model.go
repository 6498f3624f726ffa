package scripted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const (
	// WarmupTokens is the input that each warm-up reports. The truth leaves it out.
	WarmupTokens = 9994
	// turnEndDelay is the time that Codex gets to end a turn after its final answer.
	turnEndDelay = time.Second
	// InternalPrefix starts the label of a thread that no script names, like a review.
	// Every such thread of one purpose takes the steps of the prefix and that purpose, as in "internal_review".
	InternalPrefix = "internal_"
)

var labelPattern = regexp.MustCompile(`\[\[agent:(\w+)\]\]`)

// Model plays a script. It is an http.Handler.
type Model struct {
	// RefuseSockets, if set before the first request, is the answer to every WebSocket handshake.
	RefuseSockets *Failure
	// PlanPercent, if set then, is how much of a ChatGPT plan's five hours each answer uses.
	PlanPercent float64
	// SecondLimit, if set then, is reported beside the plan's own limit over HTTP.
	SecondLimit *ModelLimit

	dialect Dialect

	mu     sync.Mutex
	script Script
	// agents are in the order in which they first asked.
	agents   []*capture.Agent
	spawns   []spawn
	ended    map[string]int
	planUsed float64
	// failed has the failure of each turn that has met one.
	failed map[string]*Failure
	// changed is closed and replaced when an agent starts or ends a turn.
	changed chan struct{}
}

type spawn struct{ child, caller, callID string }

// New returns a model at the start of the script.
func New(dialect Dialect, script Script) *Model {
	return &Model{
		dialect: dialect,
		script:  maps.Clone(script),
		ended:   map[string]int{},
		failed:  map[string]*Failure{},
		changed: make(chan struct{}),
	}
}

// Replace drops what is left of the script, and goes on with another.
func (m *Model) Replace(script Script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = maps.Clone(script)
}

// Truth returns the agents so far, and the spawns that made none. It has no
// scopes or span IDs, which only telemetry can give.
func (m *Model) Truth() capture.Truth {
	m.mu.Lock()
	defer m.mu.Unlock()
	truth := capture.Truth{Dialect: string(m.dialect), FailedSpawns: []string{}}
	for _, made := range m.spawns {
		if child := m.agent(made.child); child != nil {
			child.Parent = m.id(made.caller)
			child.SpawnCall = made.callID
		} else {
			truth.FailedSpawns = append(truth.FailedSpawns, made.callID)
		}
	}
	for _, agent := range m.agents {
		truth.Agents = append(truth.Agents, *agent)
	}
	return truth
}

// Await returns once the agents have ended a turn (twice, if named twice), or ctx has ended.
func (m *Model) Await(ctx context.Context, labels ...string) error {
	return m.hold(ctx, Step{After: labels})
}

// respond refuses a request that makes no sense to the script as a bad one.
func (m *Model) respond(ctx context.Context, header http.Header, asked request) []event {
	events, err := m.follow(ctx, header, asked)
	if err != nil {
		return (&Failure{Status: http.StatusBadRequest, Message: err.Error()}).events()
	}
	return events
}

func (m *Model) follow(ctx context.Context, header http.Header, asked request) ([]event, error) {
	if asked.Generate != nil && !*asked.Generate {
		return stream(usage{Input: WarmupTokens}), nil
	}
	// The script would otherwise wait for agents that never start.
	for _, input := range asked.Input {
		if bytes.HasPrefix(input.Output, []byte(`"unsupported call`)) {
			return nil, fmt.Errorf("this Codex did not follow the script: %s", input.Output)
		}
	}
	agent, step, err := m.nextStep(header, asked)
	if err != nil {
		return nil, err
	}
	if err := m.hold(ctx, step); err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	turn := agent.Turns[len(agent.Turns)-1]
	if len(step.Calls) == 0 && m.failed[turn] == nil {
		time.AfterFunc(turnEndDelay, func() { m.endTurn(agent.Label) })
	}
	if step.Fail != nil {
		m.failed[turn] = step.Fail
		return step.Fail.events(), nil
	}
	var items []item
	// Codex cuts a response short after its reasoning if a child's answer is
	// waiting, and the step's calls would be lost. So a parent does not reason.
	if !slices.ContainsFunc(m.spawns, func(made spawn) bool { return made.caller == agent.Label }) {
		items = append(items, reasoning())
	}
	for _, call := range step.Calls {
		items = append(items, call.item(m, agent.Label))
	}
	if len(step.Calls) == 0 {
		items = append(items, finalAnswer(Canary+"-answer of "+agent.Label))
	}
	// Random counts tell a sum that is right from one that only looks so.
	used := usage{Input: 2000 + rand.Int64N(7000), Output: 100 + rand.Int64N(800)}
	used.InputDetails.Cached = rand.Int64N(1000)
	used.InputDetails.CacheWrite = rand.Int64N(1000)
	used.OutputDetails.Reasoning = rand.Int64N(100)
	agent.InputTokens += used.Input
	agent.CachedTokens += used.InputDetails.Cached
	agent.CacheWriteTokens += used.InputDetails.CacheWrite
	agent.OutputTokens += used.Output
	agent.ReasoningTokens += used.OutputDetails.Reasoning
	agent.Calls = append(agent.Calls, capture.ModelCall{
		Model:            asked.Model,
		Tier:             asked.Tier,
		InputTokens:      used.Input,
		OutputTokens:     used.Output,
		CachedTokens:     used.InputDetails.Cached,
		CacheWriteTokens: used.InputDetails.CacheWrite,
	})
	m.planUsed += m.PlanPercent
	if m.planUsed > 0 {
		return slices.Insert(stream(used, items...), 1, planReading(m.planUsed)), nil
	}
	return stream(used, items...), nil
}

// nextStep finds out who asks, and takes that agent's next step off the script.
func (m *Model) nextStep(header http.Header, asked request) (*capture.Agent, Step, error) {
	get := func(name string) string { return cmp.Or(asked.Metadata[name], header.Get(name)) }
	var turn turnMetadata
	thread := get("thread-id")
	if err := json.Unmarshal([]byte(get("x-codex-turn-metadata")), &turn); err != nil || thread == "" {
		return nil, Step{}, errors.New("the request has no thread-id or no x-codex-turn-metadata")
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	known := slices.IndexFunc(m.agents, func(agent *capture.Agent) bool { return agent.ID == thread })
	if known < 0 {
		// A review or a title thread is shown its session's prompt, label and all.
		label := lastLabel(asked)
		purpose := cmp.Or(get("x-openai-subagent"), turn.Source)
		if label == "" || m.agent(label) != nil || !slices.Contains([]string{"", "user", "subagent", "collab_spawn"}, purpose) {
			label = InternalPrefix + purpose + "_" + thread[max(0, len(thread)-4):]
			if steps, isScripted := m.script[InternalPrefix+purpose]; isScripted {
				m.script[label] = steps
			}
		}
		known = len(m.agents)
		m.agents = append(m.agents, &capture.Agent{Label: label, ID: thread, Session: cmp.Or(turn.SessionID, get("session-id"))})
		m.announce()
	}
	agent := m.agents[known]
	if !slices.Contains(agent.Turns, turn.TurnID) {
		agent.Turns = append(agent.Turns, turn.TurnID)
	}
	if failure := m.failed[turn.TurnID]; failure != nil {
		return agent, Step{Fail: failure}, nil
	}
	steps := m.script[agent.Label]
	if len(steps) == 0 || cmp.Or(turn.Kind, "turn") != "turn" {
		return agent, Step{}, nil
	}
	m.script[agent.Label] = steps[1:]
	return agent, steps[0], nil
}

// lastLabel reads only messages: a forked history also has the parent's calls.
func lastLabel(asked request) (label string) {
	for _, input := range asked.Input {
		if input.Type == "" || strings.Contains(input.Type, "message") {
			for _, match := range labelPattern.FindAllSubmatch(input.Content, -1) {
				label = string(match[1])
			}
		}
	}
	return label
}

// hold returns when the step's response is due.
func (m *Model) hold(ctx context.Context, step Step) error {
	for {
		m.mu.Lock()
		ready := m.ready(step)
		changed := m.changed
		m.mu.Unlock()
		var due <-chan time.Time
		if ready {
			due = time.After(step.Delay)
			changed = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-due:
			return nil
		case <-changed:
		}
	}
}

func (m *Model) ready(step Step) bool {
	needed := map[string]int{}
	for _, label := range step.After {
		needed[label]++
		if m.ended[label] < needed[label] {
			return false
		}
	}
	return !step.Hang && !slices.ContainsFunc(step.Started, func(label string) bool { return m.agent(label) == nil })
}

func (m *Model) endTurn(label string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ended[label]++
	m.announce()
}

func (m *Model) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *Model) agent(label string) *capture.Agent {
	for _, agent := range m.agents {
		if agent.Label == label {
			return agent
		}
	}
	return nil
}

// id returns an agent's thread ID, or "", which Codex refuses, if it has not started.
func (m *Model) id(label string) string {
	if agent := m.agent(label); agent != nil {
		return agent.ID
	}
	return ""
}

func (m *Model) delegate(tool string, arguments delegation) item {
	return functionCall(choose(m.dialect, "multi_agent_v1", "collaboration"), tool, arguments)
}
