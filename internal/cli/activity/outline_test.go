package activity

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

func step(kind agenttree.StepKind, turn, name, call string, from, to int64) agenttree.Step {
	return agenttree.Step{Kind: kind, TurnID: turn, Name: name, CallID: call, Start: time.Unix(from, 0), End: time.Unix(to, 0)}
}

func entry(kind rollout.EntryKind, turn event.TurnID, text string, call lineage.CallID, at event.Time) Entry {
	return Entry{Entry: &rollout.Entry{Kind: kind, Turn: turn, Text: text, Call: call, At: at * event.Time(time.Second)}}
}

// lines marks an item that has a step with a star.
func lines(steps []agenttree.Step, entries ...Entry) (lines []string) {
	for _, turn := range NewOutline(&agenttree.Agent{Steps: steps}, Activity{Entries: entries}).Turns {
		lines = append(lines, fmt.Sprintf("%d: %s", turn.Number, turn.Name()))
		for _, item := range turn.Items {
			line := item.Name()
			if item.Step != nil {
				line = "* " + line
			}
			if item.InScript {
				line = "  " + line
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func TestATurnIsNamedByItsPromptAndAStepByItsCommand(t *testing.T) {
	serve := entry(rollout.Command, "t1", "make\n  serve", "c1", 13)
	serve.Related = []lineage.CallID{"poll"}
	assert.Equal(t,
		[]string{
			"1: Start it", "Start it", "* gpt", "Starting.", "* make serve", "It runs.",
			"2: Is it up?", "Is it up?", "* wait for make serve", "* view_image",
			"0: ", "* lost",
		},
		lines(
			[]agenttree.Step{
				step(agenttree.StepTool, "unheard of", "lost", "c0", 1, 2),
				step(agenttree.StepTurn, "t1", "", "", 10, 19),
				step(agenttree.StepModel, "t1", "gpt", "", 10, 13),
				step(agenttree.StepTool, "t1", "exec_command", "c1", 13, 14),
				step(agenttree.StepTurn, "t2", "", "", 20, 29),
				step(agenttree.StepTool, "t2", "write_stdin", "poll", 22, 23),
				step(agenttree.StepTool, "t2", "view_image", "c2", 24, 25),
			},
			entry(rollout.Task, "t1", "Start it", "", 11),
			entry(rollout.Remark, "t1", "Starting.", "", 13),
			serve,
			entry(rollout.Answer, "t1", "It runs.", "", 18),
			entry(rollout.Task, "t2", "Is it\nup?", "", 21),
		))
}

func TestAScriptComesBeforeItsCallsAndIsNamedByThem(t *testing.T) {
	inner := step(agenttree.StepTool, "", "exec_command", "inner", 13, 14)
	inner.ScriptCallID = "script"
	list := entry(rollout.Command, "t1", "ls", "inner", 14)
	list.Related = []lineage.CallID{"script"}
	assert.Equal(t, []string{"1: ", "* script: ls", "  * ls", "* gpt"}, lines([]agenttree.Step{
		step(agenttree.StepTurn, "t1", "", "", 10, 19),
		step(agenttree.StepTool, "t1", "exec", "script", 11, 15),
		step(agenttree.StepModel, "t1", "gpt", "", 12, 13),
		inner,
	}, list))
}

func TestCallsThatShareAnIDGetTheirContentOnlyIfTheirOrderIsCertain(t *testing.T) {
	for secondStart, want := range map[int64][]string{
		14: {"1: ", "* first", "* second"},
		12: {"1: ", "* shell", "first", "* shell", "second"},
	} {
		assert.Equal(t, want, lines(
			[]agenttree.Step{
				step(agenttree.StepTurn, "t1", "", "", 10, 19),
				step(agenttree.StepTool, "t1", "shell", "same", 11, 13),
				step(agenttree.StepTool, "t1", "shell", "same", secondStart, 15),
			},
			entry(rollout.Command, "t1", "first", "same", 11),
			entry(rollout.Command, "t1", "second", "same", event.Time(secondStart)),
		))
	}
}

func TestAWebSearchWithNoIDIsListedOnce(t *testing.T) {
	search := entry(rollout.Call, "t1", "vat rates", "", 12)
	search.Tool = event.SearchToolName
	assert.Equal(t, []string{"1: ", "* web_search vat rates"}, lines([]agenttree.Step{
		step(agenttree.StepTurn, "t1", "", "", 10, 19),
		step(agenttree.StepTool, "t1", event.SearchToolName, "", 12, 12),
	}, search))
}

func TestAnEntryIsNamedOnOneShortLine(t *testing.T) {
	patched := []rollout.Change{{Action: "update", Path: "/home/shop/cart.go"}, {Action: "add", Path: `C:\shop\tax.go`}}
	for want, e := range map[string]*rollout.Entry{
		"apply_patch cart.go, tax.go":  {Kind: rollout.Call, Tool: "apply_patch", Text: "*** Begin Patch", Changes: patched},
		"spawn_agent fix_tests":        {Kind: rollout.Call, Tool: "spawn_agent", Peer: "fix_tests", Text: "Fix them"},
		"web_search vat rates":         {Kind: rollout.Call, Tool: "web_search", Text: "vat\nrates"},
		"wait_agent":                   {Kind: rollout.Call, Tool: "wait_agent", Text: "{}"},
		strings.Repeat("é", 100) + "…": {Kind: rollout.Command, Text: strings.Repeat("é", 101)},
	} {
		assert.Equal(t, want, Entry{Entry: e}.Name())
	}
}
