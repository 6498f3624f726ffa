package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// BenchmarkSearch times `tree --grep` on 150 long sessions, as ratios to `grep -i` on the same files: of the time, and of the CPU.
func BenchmarkSearch(b *testing.B) {
	const sessions = 150
	model, codex, home := b.TempDir(), b.TempDir(), b.TempDir()
	codextest.Workday{Start: time.Now().AddDate(0, 0, -1)}.Write(b, model)
	text, err := os.ReadFile(filepath.Join(model, "sessions", "rollout-"+codextest.WorkdayRoot+".jsonl"))
	require.NoError(b, err)
	for n := range sessions {
		root := fmt.Sprintf("%08x%s", n, codextest.WorkdayRoot[8:])
		codextest.Session{Root: root}.Append(b, codex, strings.ReplaceAll(string(text), codextest.WorkdayRoot, root))
	}
	run := func(b *testing.B, program string, arguments ...string) (took, cpu time.Duration, printed string) {
		b.Helper()
		command := exec.CommandContext(b.Context(), program, arguments...)
		command.Env = append(os.Environ(), local.HomeVariable+"="+home, "CODEX_HOME="+codex, codexhome.TranscriptsVariable+"=")
		start := time.Now()
		output, _ := command.CombinedOutput() // grep fails if it finds nothing. What is printed tells any other failure.
		require.NotEmpty(b, output)
		return time.Since(start), command.ProcessState.UserTime() + command.ProcessState.SystemTime(), string(output)
	}
	run(b, collectortest.Binary(b), "usage")

	for _, search := range []struct{ name, text, want string }{
		{"absent", "kubernetes", "No session matches"},
		{"rare", "row lock", "Found in 1 turn"},
		{"common", "go test", "turns, such as"},
		{"not-ascii", "テスト", "No session matches"},
	} {
		b.Run(search.name, func(b *testing.B) {
			grepTook, grepCPU, _ := run(b, "grep", "-ricF", search.text, codex)
			took, cpu, printed := run(b, collectortest.Binary(b), "tree", "--limit", "1", "--grep", search.text)
			require.Contains(b, printed, search.want)
			b.ReportMetric(float64(took), "ns/op")
			b.ReportMetric(took.Seconds()/grepTook.Seconds(), "time/grep")
			b.ReportMetric(cpu.Seconds()/grepCPU.Seconds(), "cpu/grep")
		})
	}
}
