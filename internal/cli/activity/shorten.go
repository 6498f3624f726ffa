package activity

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Extent is how much is shown.
type Extent struct {
	// Entries is how many of the latest are shown, beside the first task and half as many earlier failures.
	Entries int
	// Lines is for a message. A call's input and output have half as many. A long line counts as several.
	Lines int
}

// Short fits a few screens.
var Short = Extent{Entries: 20, Lines: 10}

const lineBytes = 160

// Shorten leaves the Activity as it was.
func (a Activity) Shorten(to Extent) Activity {
	first := slices.IndexFunc(a.Entries, func(e Entry) bool { return e.Kind == rollout.Task })
	var kept []Entry
	failures := to.Entries / 2
	for i, e := range slices.Backward(a.Entries) {
		switch {
		case len(a.Entries)-i <= to.Entries, i == first:
		case failures > 0 && e.WentWrong():
			failures--
		default:
			kept[len(kept)-1].Skipped++
			continue
		}
		kept = append(kept, e.shorten(to.Lines))
	}
	slices.Reverse(kept)
	a.Entries = kept
	return a
}

func (e Entry) shorten(lines int) Entry {
	if e.Entry = new(*e.Entry); e.Call != "" {
		lines /= 2
	}
	text, output := strings.TrimSpace(e.Text), strings.TrimRight(e.Output, " \r\n")
	head := strings.SplitAfterN(text[:min(len(text), lines*lineBytes)], "\n", lines+1)
	tail := strings.SplitAfter(output[max(0, len(output)-lines*lineBytes):], "\n")
	e.Text = strings.ToValidUTF8(strings.TrimSpace(strings.Join(head[:min(len(head), lines)], "")), "")
	e.Output = strings.ToValidUTF8(strings.Join(tail[max(0, len(tail)-lines):], ""), "")
	e.TextCut, e.OutputCut = len(e.Text) < len(text), len(e.Output) < len(output)
	return e
}

// Heading names an entry, as in "Task from /root" or "Command · exit 1".
func (e Entry) Heading() string {
	heading, peer := strings.ToUpper(string(e.Kind[:1]))+string(e.Kind[1:]), " from "
	if e.Kind == rollout.Call {
		heading, peer = e.Tool, " to "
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

// WentWrong reports an error, or a call that failed or was declined.
func (e Entry) WentWrong() bool {
	return e.Kind == rollout.Failure || e.Status == rollout.Failed || e.Status == rollout.Declined
}

// Ciphertext stands in for an encrypted text.
const Ciphertext = "Codex has this only as ciphertext."
