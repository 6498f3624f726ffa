package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// A block of the type `console` has one command after "$ ", and then what that prints.
// A line that is only "…" stands for lines that are left out.
var example = regexp.MustCompile("(?s)```console\n\\$ ([^\n]+)\n(.*?)```")

// reader is the user whose terminal the manual shows.
type reader struct {
	home string
	path string
}

// newReader has a made-up day of work in Codex's home, a run from CI in ci-run, and a copy of deploy/collector.
func newReader(t *testing.T) reader {
	t.Helper()
	r := reader{home: t.TempDir(), path: filepath.Dir(collectortest.Binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")}
	day := codextest.Workday{Start: time.Date(2026, time.December, 15, 9, 5, 0, 0, time.UTC), Subagents: 3}
	day.Write(t, filepath.Join(r.home, ".codex"))
	require.NoError(t, os.CopyFS(r.home, os.DirFS(filepath.Join(collectortest.Root(), "deploy", "collector"))))

	run := capture.LoadHome(t, "0.144.5/failures-v2")
	require.NoError(t, os.CopyFS(filepath.Join(r.home, "ci-run"), os.DirFS(filepath.Join(run.Dir, "sessions"))))
	return r
}

func (r reader) run(t *testing.T, command string) string {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir = r.home
	shell.Env = []string{"HOME=" + r.home, "PATH=" + r.path, "TZ=UTC"}
	printed, _ := shell.CombinedOutput() // An example may show an error.
	return string(printed)
}

func TestEachExamplePrintsWhatTheManualShows(t *testing.T) {
	r := newReader(t)
	examples := 0
	for _, page := range pages(t) {
		text := read(t, page)
		found := example.FindAllStringSubmatch(text, -1)
		require.Len(t, found, strings.Count(text, "```console"), "%s has an example with no command", page)
		for _, block := range found {
			command, shown := block[1], block[2]
			printed := r.run(t, command)
			assert.True(t, matches(shown, printed), "%s: %s prints:\n%s", page, command, printed)
			examples++
		}
	}
	assert.Positive(t, examples)
}

func matches(shown, printed string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(printed)
}
