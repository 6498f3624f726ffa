package view

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Explain says why an agent has no exact edge, and what would give it one.
func Explain(gap agenttree.Gap) (reason, cure string) {
	const exporters = "Set both otel.exporter and otel.trace_exporter in Codex's config, or use `otelcol-codex wrap`"
	switch gap {
	case agenttree.GapInternal:
		return "Codex started this thread itself, with no spawn call.", ""
	case agenttree.GapClient:
		return "A client forked or resumed this thread, with no spawn call.", ""
	case agenttree.GapConflict:
		return "Records disagree about the call that spawned it.",
			"Check whether the input was edited or its IDs rewritten. `--evidence KIND` shows what each kind claims."
	case agenttree.GapCallUnproven:
		return "Codex named its parent, but no ID leads to the spawn call.",
			"The parent's transcript has the call, unless it is gone, damaged or from an old Codex. " +
				"For telemetry: " + exporters + ", and include the files from the time of the spawn."
	case agenttree.GapNoEvidence:
		return "It is a subagent, but no ID leads to its parent.",
			exporters + ", and include the files from the time of the spawn. Hooks alone cannot link v2 subagents."
	case agenttree.GapUnknownOrigin:
		return "Nothing shows whether it is a root or a subagent.",
			"Include the files from the time when it started. The collector must be running before Codex is."
	default:
		return string(gap), ""
	}
}

// elapsed returns the time between two moments, if both are known.
func elapsed(start, end time.Time) (d time.Duration, known bool) {
	if start.IsZero() || end.Before(start) {
		return 0, false
	}
	return end.Sub(start), true
}

func formatDuration(d time.Duration) string {
	seconds := int64(d.Round(time.Second).Seconds())
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case seconds < 60:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}

// FormatUSD gives whole cents, and never rounds a cost to nothing.
func FormatUSD(usd float64) string {
	cents := int64(math.Round(usd * 100))
	if cents == 0 && usd > 0 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%s.%02d", humanize.Comma(cents/100), cents%100)
}

// FormatCost gives "$1.20", with "~" before an estimate and "+" after a cost that leaves out
// some calls, or the reason if it would leave out all.
func FormatCost(cost agenttree.Cost) string {
	text := FormatUSD(cost.USD)
	switch {
	case cost.Priced == 0 && cost.Unpriced > 0:
		return "no price"
	case cost.Priced == 0 && cost.Unmetered > 0:
		return "no usage"
	case cost.LeftOut() > 0 || cost.Partial:
		text += "+"
	}
	if cost.Estimated {
		return "~" + text
	}
	return text
}

// counted gives "1 agent" and "2 agents".
func counted(n int, noun string) string { return english.Plural(n, noun, noun+"s") }

// wrap breaks a sentence into indented lines.
func wrap(sentence, indent string, width int) string {
	var out strings.Builder
	line := indent
	for word := range strings.FieldsSeq(sentence) {
		if line != indent && len(line)+len(word) > width {
			out.WriteString(strings.TrimRight(line, " ") + "\n")
			line = indent
		}
		line += word + " "
	}
	return out.String() + strings.TrimRight(line, " ") + "\n"
}
