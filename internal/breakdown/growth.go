package breakdown

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// This file works out what left a context between two calls, and what entered it.

// change is how a call's context came from the last call's.
type change struct {
	compacted bool
	// entered is what is new in it, in order. A piece may be empty.
	entered []piece
}

var openingParts = map[agenttree.Opening]Part{
	agenttree.OpensUnseen: Start,
	agenttree.OpensFresh:  Start,
	agenttree.OpensForked: Inherited,
	agenttree.OpensMidway: Unexplained,
}

// advance takes from the stack what a round's call no longer has, and returns what it has more.
func (w *walk) advance(r *round) change {
	call := r.call
	if w.last == nil {
		return change{entered: []piece{{part: openingParts[w.opening], tokens: call.Tokens.Input}}}
	}
	growth := call.Tokens.Input - w.last.Tokens.Input
	beginsTurn := call.Turn() != w.last.Turn()

	switch {
	case w.isCompacted(call):
		kept := w.keptByCompaction(call)
		w.stack.drop(w.last.Tokens.Input-kept, anyPart)
		return change{compacted: true, entered: []piece{{part: Summary, tokens: call.Tokens.Input - kept}}}
	case growth < 0:
		lost := -growth
		// Older models drop their reasoning between turns.
		if beginsTurn && call.Prelude.Break != rollout.Reverted {
			lost = w.stack.drop(lost, isOwnOutput)
		}
		w.stack.drop(lost, anyPart)
		return change{}
	}

	own := piece{part: OwnOutput, tokens: min(growth, w.last.Tokens.Output)}
	rest := growth - own.tokens
	if w.afterHole || call.Prelude.Break == rollout.LinesLost {
		return change{entered: []piece{own, {part: Unexplained, tokens: rest}}}
	}
	return change{entered: append([]piece{own}, share(rest, r, beginsTurn)...)}
}

// keptByCompaction returns how much of the thread's first context is left. That is all of it, unless it had a conversation
// in it, as a fork's has. Only the cache then shows how much has stayed the same.
func (w *walk) keptByCompaction(call *agenttree.Step) int64 {
	opening := w.stack.opening()
	hadConversation := openingParts[w.opening] != Start || call.Tokens.Input < opening
	switch {
	case !hadConversation:
		return opening
	case call.Tokens.Cached > 0:
		return min(opening, call.Tokens.Cached, call.Tokens.Input)
	default:
		// A call that missed the cache shows nothing. The summary is then taken to be what the call before it wrote.
		return min(opening, max(0, call.Tokens.Input-w.last.Tokens.Output))
	}
}

// isCompacted takes a transcript's word. Telemetry has none, so there it is a context that has lost
// more than all that the model wrote, and most of what it had gained since the start.
func (w *walk) isCompacted(call *agenttree.Step) bool {
	switch call.Prelude.Break {
	case rollout.Compacted:
		return true
	case rollout.Reverted:
		return false
	default:
		lost := w.last.Tokens.Input - call.Tokens.Input
		gained := w.last.Tokens.Input - w.stack.opening()
		return lost > w.stack.byPart[OwnOutput] && lost > gained/2 && lost >= leastCompaction
	}
}

const (
	// leastCompaction is the fewest tokens whose loss is taken for a compaction.
	leastCompaction = 1000
	// bytesPerToken is about what text has. It only weighs what has a size against what has none.
	bytesPerToken = 4
)

// share divides what has entered among the outputs and the messages that a round's call is the first to read.
func share(tokens int64, r *round, beginsTurn bool) []piece {
	var pieces []piece
	var sizes []int64
	messageBytes := cmp.Or(r.call.Prelude.MessageBytes, r.replyTokens*bytesPerToken)
	hasMessage := beginsTurn || messageBytes > 0
	for _, tool := range r.returned {
		if tool.OutputBytes == 0 && isOnlyAWord(tool, beginsTurn) {
			hasMessage = true
			continue
		}
		pieces = append(pieces, piece{part: ToolOutput, output: &Output{Tool: tool}})
		sizes = append(sizes, tool.OutputBytes)
	}
	if hasMessage || len(pieces) == 0 {
		pieces = append(pieces, piece{part: Prompts})
		sizes = append(sizes, messageBytes)
	}
	for i, each := range divide(tokens, sizes) {
		pieces[i].tokens = each
		if output := pieces[i].output; output != nil {
			output.Tokens = each
			output.Split = len(pieces) > 1
		}
	}
	return pieces
}

// isOnlyAWord reports an output that is mostly next to nothing beside the message that comes with it:
// that a wait has ended, or that a call was aborted in the turn before.
func isOnlyAWord(tool *agenttree.Step, beginsTurn bool) bool {
	return tool.Kind == agenttree.StepWait || (beginsTurn && !isHosted(tool))
}

// divide shares tokens out by sizes in bytes, and loses none.
// Those whose size is 0, for unknown, get equal shares of what the others leave.
func divide(tokens int64, sizes []int64) []int64 {
	var known, unknown int64
	for _, size := range sizes {
		known += size
		if size == 0 {
			unknown++
		}
	}
	forKnown := tokens
	if unknown > 0 {
		forKnown = min(tokens, known/bytesPerToken)
	}
	forUnknown := tokens - forKnown

	shares := make([]int64, len(sizes))
	for i, size := range sizes {
		if size == 0 {
			shares[i] = forUnknown / unknown
			forUnknown -= shares[i]
			unknown--
			continue
		}
		shares[i] = forKnown * size / known
		forKnown -= shares[i]
		known -= size
	}
	return shares
}
