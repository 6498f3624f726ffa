package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Hit is the best match in one turn. It holds content, which is only to be shown.
type Hit struct {
	Thread lineage.AgentID
	Turn   agenttree.TurnKey
	// TurnID is empty in the oldest transcripts, and Call for a message.
	TurnID  string
	Call    lineage.CallID
	At      time.Time
	Deed    rollout.Deed
	Excerpt Excerpt

	// isWhole means that the query's words are in a row.
	isWhole bool
	// source is as in rollout.Passage.
	source lineage.AgentID
}

// newHit keeps no hold on the passage's line.
func newHit(passage rollout.Passage, excerpt Excerpt, isWhole bool) Hit {
	return Hit{
		Thread:  passage.Thread,
		Turn:    agenttree.TranscriptTurnKey(passage.Turn, passage.TurnStart),
		TurnID:  string(passage.Turn),
		Call:    lineage.CallID(strings.Clone(string(passage.Call))),
		At:      passage.At.Local(),
		Deed:    passage.Deed,
		Excerpt: excerpt,
		isWhole: isWhole,
		source:  passage.Source,
	}
}

// deedsByInterest has first what a user is likeliest to remember.
var deedsByInterest = []rollout.Deed{rollout.Asked, rollout.Changed, rollout.Ran, rollout.Answered}

// Compare puts the better hit first: the one with the words in a row, then by deed, and then the earlier.
func Compare(a, b Hit) int {
	switch {
	case a.isWhole && !b.isWhole:
		return -1
	case b.isWhole && !a.isWhole:
		return 1
	}
	return cmp.Or(slices.Index(deedsByInterest, a.Deed)-slices.Index(deedsByInterest, b.Deed), a.At.Compare(b.At))
}

// threadTurn names one turn of one thread.
type threadTurn struct {
	thread lineage.AgentID
	turn   agenttree.TurnKey
}

// bestHits has one hit for each turn.
type bestHits map[threadTurn]Hit

func (b bestHits) offer(hit Hit) {
	turn := threadTurn{hit.Thread, hit.Turn}
	if known, isKnown := b[turn]; !isKnown || Compare(hit, known) < 0 {
		b[turn] = hit
	}
}

// withoutCopies leaves out the hits that a fork has from its source: those in a turn with the same ID or, with no ID, of the same text.
func (b bestHits) withoutCopies() (own []Hit) {
	type threadText struct {
		thread  lineage.AgentID
		excerpt Excerpt
	}
	hasText := map[threadText]bool{}
	for _, hit := range b {
		hasText[threadText{hit.Thread, hit.Excerpt}] = true
	}
	for _, hit := range b {
		_, isCopy := b[threadTurn{hit.source, hit.Turn}]
		if hit.TurnID == "" {
			isCopy = hasText[threadText{hit.source, hit.Excerpt}]
		}
		if hit.source == "" || !isCopy {
			own = append(own, hit)
		}
	}
	return own
}

// Excerpt is a match with a little of the text around it, on one line.
type Excerpt struct {
	Before string `json:"before"`
	Match  string `json:"match"`
	After  string `json:"after"`
}

// How much of the text an excerpt has.
const (
	beforeBytes = 32
	matchBytes  = 200
	afterBytes  = 120
)

var spaces = regexp.MustCompile(`\s+`)

func newExcerpt(text string, match span) Excerpt {
	matchEnd := characterStart(text, min(match.to, match.from+matchBytes))
	start := characterStart(text, max(0, match.from-beforeBytes))
	end := characterStart(text, min(len(text), matchEnd+afterBytes))
	oneLine := func(from, to int) string { return strings.Clone(spaces.ReplaceAllString(text[from:to], " ")) }
	excerpt := Excerpt{Before: oneLine(start, match.from), Match: oneLine(match.from, matchEnd), After: oneLine(matchEnd, end)}
	if start > 0 {
		excerpt.Before = "…" + excerpt.Before
	}
	if end < len(text) {
		excerpt.After += "…"
	}
	return excerpt
}

// characterStart returns the start of the character that a byte is part of.
func characterStart(text string, at int) int {
	for at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}
