package agentspan

import (
	"iter"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxClimb bounds a climb from node to node, and so ends one through a cycle.
const maxClimb = 16

// The kinds of node that are made here, beside those of event.Node.
// A sign that comes before its loop is known also waits as a node, with the sign as its kind.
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

// nodeKey finds a node. With no child kind it finds the span's own node, and otherwise the span's child of that kind.
type nodeKey struct {
	span  lineage.Span
	child event.NodeKind
}

func newNodes(t *tracker) table[nodeKey, node] {
	return table[nodeKey, node]{tracker: t, sizeOf: node.size, store: storeNodes}
}

func newNode(kind event.NodeKind, next lineage.SpanID, detail event.Detail) node {
	n := node{kind: kind, next: next}
	if detail != (event.Detail{}) {
		n.detail = &nodeDetail{Detail: detail}
	}
	return n
}

func (n node) details() event.Detail {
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

// climb yields a span and the spans above it, each with its node. The first span with no node is the last, and has the zero node.
func (as *Assembler) climb(span lineage.Span) iter.Seq2[lineage.Span, node] {
	return func(yield func(lineage.Span, node) bool) {
		for range maxClimb {
			if span.IsZero() {
				return
			}
			n, found := as.nodes.get(nodeKey{span: span})
			if !yield(span, n) || !found {
				return
			}
			span = lineage.NewSpan(span.Trace, n.next)
		}
	}
}
