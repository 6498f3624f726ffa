//go:build browser

package ui

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// openWorkday shows a long session with a title, which is older than the list's first period, and a short one.
func openWorkday(t *testing.T) (*server, *browsertest.Tab) {
	t.Helper()
	s := startWithTranscripts(t)
	codextest.Workday{Start: noon(40), Subagents: 3}.Write(t, s.codexHome)
	s.setTitle(codextest.WorkdayRoot, "Vouchers")
	s.work("short", "blog", noon(1), 0, 1)
	b := s.open()
	b.Await("#list-notes a", "1 session on other days")
	return s, b
}

// find puts a text in place of what has been typed.
func find(b *browsertest.Tab, text string) {
	browsertest.Evaluate[bool](b, fmt.Sprintf(
		`((field) => { field.value = %q; return field.dispatchEvent(new Event("input")) })(document.getElementById("search"))`, text))
}

func TestFindHasWhatWasAskedRunChangedAndAnswered(t *testing.T) {
	_, b := openWorkday(t)
	b.Press("/Add discount codes")
	b.Await("#sessions mark", "Add discount codes")
	assert.Equal(t, []string{"Vouchers"}, b.Texts("#sessions .name"), "the first prompt of a session with a title")
	b.Screenshot("found")

	for _, test := range []struct{ typed, deed, marked string }{
		{`"row lock"?`, "asked", "row lock"},
		{`rg -n "Discount|Total" internal/tax`, "ran", `rg -n "Discount|Total" internal/tax`},
		{"max(0, total-discount)", "changed", "max(0, total-discount)"},
		{"pass package", "answered", "package"},
	} {
		find(b, test.typed)
		b.Await("#sessions mark", test.marked)
		assert.Equal(t, test.deed, b.Text("#sessions .hit b"), test.typed)
	}
	for _, absent := range []string{"call_id", "line.Quantity", codextest.WorkdayRoot[4:8]} {
		find(b, absent)
		b.Await("#list-notes p", "No session matches.")
	}
}

func TestAHitLeadsToItsTurnOrItsCall(t *testing.T) {
	_, b := openWorkday(t)
	find(b, "count=20")
	b.Await("#sessions mark", "count=20")
	b.Click("#sessions a")
	b.Await("#hits mark", "count=20")
	b.Screenshot("hit")
	b.Await(".item-line[aria-current=true] .name", codextest.WorkdayLongCommand)

	find(b, "row lock")
	b.Await("#hits mark", "row lock")
	b.Await("#matches > :first-child", "1 agent found here.")
	b.Click("#hits a")
	b.Await(".turn-line[aria-current=true] .name", "Use a row lock then")
	assert.Equal(t, "21", b.Text(".turn-line[aria-current=true] .number"), "as in `tree --grep` and `show`")
}

func TestAHitInAnAnswerLeadsToThatAnswer(t *testing.T) {
	_, b := openWorkday(t)
	find(b, "pass package")
	b.Await("#sessions .hit b", "answered")
	b.Click("#sessions a")
	assert.Equal(t, "Answer", b.Text(selectedLine+" .name"))
	assert.True(t, b.IsInSight(selectedLine))
	assert.Empty(t, b.Texts("#trouble"))
}

func TestASearchFindsWhatIsWrittenLater(t *testing.T) {
	s, b := openWorkday(t)
	find(b, "kubernetes")
	b.Await("#list-notes p", "No session matches.")
	run := codextest.Session{Root: "short", Start: noon(1), TurnCalls: 1}
	run.Append(t, s.codexHome, run.Lines(1, 2)+`{"type":"event_msg","payload":{"type":"user_message","message":"Move to Kubernetes"}}`+"\n")
	b.Await("#sessions mark", "Kubernetes")
}

func TestASlowSearchShowsItsProgressAndCanBeStopped(t *testing.T) {
	_, b := openWorkday(t)
	// No home that a test can afford is slow enough, so the first search never ends, and the lists say that it is half done.
	browsertest.Evaluate[bool](b, `((original) => {
		let isHeld = true;
		window.fetch = async (address, options) => {
			if (isHeld && address.startsWith("search")) {
				await new Promise((resume) => options.signal.addEventListener("abort", resume));
				window.release = () => (isHeld = false);
			}
			const response = await original(address, options);
			if (!isHeld || !address.startsWith("list")) return response;
			return Response.json({ ...(await response.json()), search: { done: 1e9, total: 2e9 } });
		};
		return true;
	})(window.fetch)`)
	find(b, "row lock")
	b.Await("#searching span", "Searching the transcripts: 50% of 2,000 MB")
	assert.Equal(t, "Searching…", b.Text("#list-notes p"))
	b.Screenshot("searching")
	b.Click("#toggle-search")
	b.Await("#searching span", "Stopped after 50% of the transcripts.")

	browsertest.Evaluate[bool](b, "release()")
	b.Click("#toggle-search")
	b.Await("#sessions mark", "row lock")
	b.Await("#searching")
}
