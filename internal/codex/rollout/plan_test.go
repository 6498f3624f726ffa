package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// atMinute moves a record to so many minutes past nine.
func atMinute(minute int, record string) string {
	return strings.Replace(record, "T09:00:", fmt.Sprintf("T09:%02d:", minute), 1)
}

func startAt(minute int) string {
	return atMinute(minute, message("task_started", fmt.Sprintf(`"turn_id":"t%d"`, minute)))
}

// answerAt is the start of a turn and of the model's answer.
func answerAt(minute int) string { return startAt(minute) + "\n" + atMinute(minute, answer) }

// limitsAt is a token_count with a thread's total so far.
func limitsAt(minute, total, percent int) string {
	return atMinute(minute, message("token_count", fmt.Sprintf(
		`"info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":5}},`+
			`"rate_limits":{"primary":{"used_percent":%d,"window_minutes":300,"resets_at":1900000000}}`, total, percent)))
}

func plansOf(t *testing.T, lines ...string) (plans Plans) {
	t.Helper()
	for _, turn := range read(t, append([]string{header}, lines...)...)[0].Turns {
		plans = plans.With(turn.Plans)
	}
	return plans
}

func TestTheTrueReadingIsTheOneThatTheServiceSentLast(t *testing.T) {
	inFuture := func(record string) string { return strings.ReplaceAll(record, "2026-", "2126-") }
	other := plansOf(t, answerAt(10), limitsAt(11, 5, 80))
	for name, c := range map[string]struct {
		lines           []string
		percent, minute int
	}{
		"written after a long command":   {[]string{answerAt(1), limitsAt(30, 5, 10)}, 80, 10},
		"repeated by a turn that failed": {[]string{answerAt(1), limitsAt(2, 5, 10), startAt(30), limitsAt(31, 5, 10)}, 80, 10},
		"repeated by a call with none":   {[]string{answerAt(1), limitsAt(2, 5, 10), answerAt(30), limitsAt(31, 10, 10)}, 80, 10},
		"dated in the future":            {[]string{inFuture(answerAt(1)), inFuture(limitsAt(2, 5, 10))}, 80, 10},
		"the same, in the future":        {[]string{inFuture(answerAt(1)), inFuture(limitsAt(2, 5, 80))}, 80, 10},
		"after the clock was put right": {
			[]string{inFuture(answerAt(1)), inFuture(limitsAt(2, 5, 90)), answerAt(30), limitsAt(31, 10, 90)}, 90, 30,
		},
		"lower after an early reset":   {[]string{answerAt(30), limitsAt(31, 5, 1)}, 1, 30},
		"from a call that was refused": {[]string{answerAt(1), limitsAt(2, 5, 10), startAt(30), limitsAt(31, 5, 100)}, 100, 31},
		"confirmed by a later call":    {[]string{answerAt(1), limitsAt(2, 5, 80), answerAt(30), limitsAt(31, 10, 80)}, 80, 30},
		"not confirmed by a repeat":    {[]string{answerAt(1), limitsAt(2, 5, 80), answerAt(30), limitsAt(31, 5, 80)}, 80, 10},
	} {
		own := plansOf(t, c.lines...)
		for _, plans := range []Plans{own.With(other), other.With(own)} {
			require.Len(t, plans, 1, name)
			assert.InDelta(t, c.percent, plans[0].Windows[0].UsedPercent, 0, name)
			assert.Equal(t, time.Date(2026, 1, 31, 9, c.minute, 0, 0, time.UTC), plans[0].At.Local().UTC(), name)
		}
	}
}
