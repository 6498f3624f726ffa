//go:build browser

package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestAnEmptyPageSaysWhereItLooked(t *testing.T) {
	b := start(t).open()
	b.Await("#live", "Live")
	assert.Contains(t, b.Text("#list-notes"), "transcripts are not read, as "+codexhome.TranscriptsVariable+" is off")

	s := startWithTranscripts(t)
	b = s.open()
	b.Await("#live", "Live")
	assert.Contains(t, b.Text("#list-notes"), "No session yet in "+codexhome.Resolve(s.codexHome)+".")
}

func TestAfterARestartThePageAsksForTheNewAddress(t *testing.T) {
	s, b := openWorkday(t)
	s.stop()
	b.Await("#trouble", "`otelcol-codex ui` does not answer. If you have started it again, open the new address that it printed.")
	start(t, "--port", s.address.Port())
	b.Await("#trouble", "`otelcol-codex ui` has been started again. Open the new address that it printed.")
	assert.Equal(t, "Paused", b.Text("#live"))
}

func TestThePageIsNotLiveWhileRecordsAreLeftOut(t *testing.T) {
	s, b := openWorkday(t)
	b.Await("#live", "Live")
	// Even root cannot list a link that leads to itself.
	archive := filepath.Join(s.codexHome, "archived_sessions")
	require.NoError(t, os.Symlink(archive, archive))
	b.Await("#live", "Behind")
	b.Await("#behind", behind)
	b.Await("#list-figures div:first-child dd", "$0.01+")

	require.NoError(t, os.Remove(archive))
	b.Await("#live", "Live")
	b.Await("#list-figures div:first-child dd", "$0.01")
}

func TestThePageGoesOnAskingAfterVerySlowAnswers(t *testing.T) {
	s, b := openWorkday(t)
	// The page reads this clock before and after an update, so each seems to take an hour.
	browsertest.Evaluate[bool](b, `new Promise((done) => {
		let readings = 0;
		performance.now = () => {
			if (++readings === 5) done(true);
			return readings * 3600000;
		};
	})`)
	s.work("later", "shop", noon(2), 0, 1)
	b.Await(projects, "blog", "shop")
}

// spoilReads makes the page's reads of a session end as a JavaScript function of their signal says, until mend() is called.
func spoilReads(b *browsertest.Tab, outcome string) {
	browsertest.Evaluate[bool](b, fmt.Sprintf(`((original) => {
		window.fetch = (address, options) => (address.startsWith("session") ? (%s)(options.signal) : original(address, options));
		window.mend = () => Boolean((window.fetch = original));
		return true;
	})(window.fetch)`, outcome))
}

func TestAReadThatFailsOrHangsIsTriedAgain(t *testing.T) {
	for message, outcome := range map[string]string{
		"The disk is busy": `async () => new Response("The disk is busy", { status: 500 })`,
		// The time limit is made short only for the reads that hang.
		"`otelcol-codex ui` has not answered in 30 seconds. Trying again…": `(signal) => new Promise((_, fail) => {
			signal.addEventListener("abort", fail);
			limits.get(signal).abort(new DOMException("late", "TimeoutError"));
		})`,
	} {
		_, b := openWorkday(t)
		browsertest.Evaluate[bool](b, `Boolean((window.limits = new Map(), AbortSignal.timeout = () => {
			const limit = new AbortController();
			limits.set(limit.signal, limit);
			return limit.signal;
		}))`)
		spoilReads(b, outcome)
		browsertest.Evaluate[string](b, `location.hash = "session=`+codextest.WorkdayRoot+`"`)
		b.Await("#trouble", message)
		browsertest.Evaluate[bool](b, "mend()")
		b.Await("#session-name", "Vouchers")
		b.Await("#trouble")
	}
}

func TestAPlanThatIsUsedUpStandsOut(t *testing.T) {
	s := startWithTranscripts(t)
	b := s.open()
	run := codextest.Session{Root: "root", Start: time.Now().Add(-time.Minute), TurnCalls: 1}
	resets := time.Now().Add(2 * time.Hour).Unix()
	for n, test := range []struct {
		percent int
		verdict []string
	}{{1, nil}, {85, []string{"Near the limit"}}, {100, []string{"Limit reached"}}} {
		limits := fmt.Sprintf(`{"primary":{"used_percent":%d,"window_minutes":300,"resets_at":%d}}`, test.percent, resets)
		run.Append(t, s.codexHome, run.Lines(n, n+1)+fmt.Sprintf(
			`{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","rate_limits":%s}}`+"\n", time.Now().Format(time.RFC3339Nano), limits))
		b.Await("#sessions .cost", fmt.Sprint("$0.0", n+1))
		b.Await("#plan b", test.verdict...)
	}
	b.Await("#plan .bad b", "Limit reached")
	b.Screenshot("plan-used-up")

	s.work("earlier", "shop", time.Now().Add(-4*time.Hour), 0, 5)
	b.Await("#list-figures dd", "$0.08", "2")
	b.Click("#ranges [data-key='Plan window']")
	_, _, total := usageSays(t, "session", "--since=plan")
	assert.Equal(t, "$0.03", total)
	b.Await("#list-figures dd", total, "1")
}
