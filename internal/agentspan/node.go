package agentspan

import (
	"iter"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxClimb bounds a climb from node to node, and so ends one through a cycle.
const maxClimb = 16

// The kinds of node that are made here, beside those of event.Node. A sign that came before its loop was known is one too.
const (
	turnNode    event.NodeKind = "turn"
	requestNode event.NodeKind = "request"
	// launcherNode marks a trace in which some request had an external parent.
	launcherNode event.NodeKind = "launcher"
)

// node is what is kept, for a while, of one of Codex's spans that connects others.
type node struct {
	kind event.NodeKind
	// next is the span's parent. In a node that is filed under its parent, it is the span itself.
	next   lineage.SpanID
	detail *nodeDetail
}

type nodeDetail struct {
	event.Detail
	request *event.Request
	// result is the span that bears a script's result.
	result lineage.Span
}

// nodeKey is a span's own key, or with a kind the key of its child of that kind.
type nodeKey struct {
	span  lineage.Span
	child event.NodeKind
}

func newNodes(b *tracker) table[nodeKey, node] {
	return table[nodeKey, node]{tracker: b, sizeOf: node.size, store: storeNodes}
}

func newNode(kind event.NodeKind, next lineage.SpanID, detail event.Detail) node {
	if detail == (event.Detail{}) {
		return node{kind: kind, next: next}
	}
	return node{kind, next, &nodeDetail{Detail: detail}}
}

func (n node) says() event.Detail {
	if n.detail == nil {
		return event.Detail{}
	}
	return n.detail.Detail
}

func (as *Assembler) addNode(span lineage.Span, n node) {
	as.nodes.add(as.now, nodeKey{span: span}, n)
}

// addChild files a node under its parent, for the spans that are looked up from above.
func (as *Assembler) addChild(parent lineage.Span, n node) {
	if !parent.IsZero() {
		as.nodes.add(as.now, nodeKey{parent, n.kind}, n)
	}
}

func (as *Assembler) child(parent lineage.Span, kind event.NodeKind) (node, bool) {
	return as.nodes.get(nodeKey{parent, kind})
}

// cellKey finds a script from a call that started a trace of its own. Cell IDs
// start again with each process, so the turn is part of it.
func cellKey(turn event.TurnID, cell string) nodeKey {
	sum := digest(string(turn), cell)
	return nodeKey{lineage.Span{Trace: lineage.TraceID(sum[:])}, event.CellNode}
}

func launcherKey(trace lineage.TraceID) nodeKey {
	return nodeKey{lineage.Span{Trace: trace}, launcherNode}
}

// climb yields a span and those above it. The last has the zero node, unless the climb is cut short.
func (as *Assembler) climb(span lineage.Span) iter.Seq2[lineage.Span, node] {
	return func(yield func(lineage.Span, node) bool) {
		for range maxClimb {
			n, found := as.nodes.get(nodeKey{span: span})
			if span.IsZero() || !yield(span, n) || !found {
				return
			}
			span = lineage.NewSpan(span.Trace, n.next)
		}
	}
}
