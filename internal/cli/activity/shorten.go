package activity

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Extent is how much is shown.
type Extent struct {
	// Entries is how many of the latest are shown. Half as many earlier failures are too, with the tasks
	// that all those belong to, and the first task with its answer.
	Entries int
	// Lines is for a message. A call's input and output have half as many. A long line counts as several.
	Lines int
}

// Short fits a few screens.
var Short = Extent{Entries: 20, Lines: 10}

const lineBytes = 160

// Shorten leaves the Activity as it was.
func (a Activity) Shorten(to Extent) Activity {
	var kept []Entry
	skipped := 0
	for i, isKept := range a.choose(to.Entries) {
		if !isKept {
			skipped++
			continue
		}
		entry := a.Entries[i].shorten(to.Lines)
		entry.Skipped = skipped
		kept = append(kept, entry)
		skipped = 0
	}
	a.Entries = kept
	return a
}

// choose tells for each entry whether it is shown.
func (a Activity) choose(latest int) []bool {
	kept := make([]bool, len(a.Entries))
	// Failed commands are common, and must not crowd out what made the agent a problem.
	failedCalls := latest / 2
	problems := latest / 2
	for i, e := range slices.Backward(a.Entries) {
		switch {
		case len(a.Entries)-i <= latest:
		case problems > 0 && e.isProblem():
			problems--
		case failedCalls > 0 && e.WentWrong():
			failedCalls--
		default:
			continue
		}
		kept[i] = true
	}

	if first := slices.IndexFunc(a.Entries, func(e Entry) bool { return e.Kind == rollout.Answer }); first >= 0 {
		kept[first] = true
	}

	// An entry that followed another task than its own would seem to answer that one.
	// A turn can have several: the one that began it, and those that steered it.
	opening := -1
	task := -1
	for i, e := range a.Entries {
		if e.Kind == rollout.Task {
			kept[i] = kept[i] || task < 0
			if task < 0 || a.Entries[task].TurnStart != e.TurnStart {
				opening = i
			}
			task = i
		}
		if kept[i] && task >= 0 {
			kept[opening] = true
			kept[task] = true
		}
	}
	return kept
}

func (e Entry) isProblem() bool {
	isFailedSpawn := e.Tool == event.SpawnToolName && e.Status == rollout.Failed
	return e.Kind == rollout.Failure || isFailedSpawn
}

func (e Entry) shorten(lines int) Entry {
	e.Entry = new(*e.Entry)
	if e.Call != "" {
		lines /= 2
	}
	text := strings.TrimSpace(e.Text)
	e.Text = firstLines(text, lines)
	e.TextCut = len(e.Text) < len(text) || e.Context != ""
	e.Context = ""

	output := strings.TrimRight(e.Output, " \r\n")
	if e.endsWithResult() {
		e.Output = lastLines(output, lines)
		e.OutputStartCut = len(e.Output) < len(output)
	} else {
		e.Output = firstLines(output, lines)
		e.OutputEndCut = len(e.Output) < len(output)
	}
	return e
}

// endsWithResult reports whether the output is that of a command that ran. Any other begins with what matters, such as why it failed.
func (e Entry) endsWithResult() bool {
	isCommand := e.Kind == rollout.Command || e.Tool == event.PollToolName
	return isCommand && (e.ExitCode != nil || !e.Status.IsFailure())
}

// IsCut reports whether anything of the entry, or before it, is left out.
func (e Entry) IsCut() bool { return e.Skipped > 0 || e.TextCut || e.OutputStartCut || e.OutputEndCut }

func firstLines(text string, lines int) string {
	head := strings.SplitAfterN(firstBytes(text, lines*lineBytes), "\n", lines+1)
	return strings.TrimRight(strings.Join(head[:min(len(head), lines)], ""), " \r\n")
}

func lastLines(text string, lines int) string {
	tail := strings.SplitAfter(lastBytes(text, lines*lineBytes), "\n")
	return strings.Join(tail[max(0, len(tail)-lines):], "")
}

// firstBytes cuts between what a reader takes for characters, so that no emoji is left in pieces.
func firstBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := 0
	for characters := graphemes.FromString(text); characters.Next() && characters.End() <= limit; {
		end = characters.End()
	}
	return text[:end]
}

// lastBytes is like firstBytes.
func lastBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	// Characters can only be told apart from the left, so this begins a line's length before the cut.
	from := max(0, len(text)-limit-lineBytes)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for characters := graphemes.FromString(text[from:]); characters.Next(); {
		if rest := text[from+characters.End():]; len(rest) <= limit {
			return rest
		}
	}
	return ""
}

// Heading names an entry, as in "Task from /root" or "Command · exit 1".
func (e Entry) Heading() string {
	heading := strings.ToUpper(string(e.Kind[:1])) + string(e.Kind[1:])
	peer := " from "
	if e.Kind == rollout.Call {
		heading = e.Tool
		peer = " to "
	}
	if e.Peer != "" {
		heading += peer + e.Peer
	}
	switch {
	case e.ExitCode != nil && (e.Kind == rollout.Command || *e.ExitCode != 0):
		heading += " · exit " + strconv.FormatInt(*e.ExitCode, 10)
	case e.Status != "":
		heading += " · " + string(e.Status)
	}
	return heading
}

// WentWrong reports an error, or a call that counts as failed.
func (e Entry) WentWrong() bool { return e.Kind == rollout.Failure || e.Status.IsFailure() }

// Ciphertext stands in for an encrypted text.
const Ciphertext = "Codex has this only as ciphertext."
