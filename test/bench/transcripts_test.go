package bench

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// BenchmarkTranscripts times `usage` on a gigabyte of transcripts, with an empty history and again after
// one more call. Both are ratios to the time in which one thread only finds the ends of their lines.
func BenchmarkTranscripts(b *testing.B) {
	for _, size := range []struct{ files, calls, outputBytes int }{{1000, 32, 30 << 10}, {1, 32_000, 30 << 10}, {1, 20, 52 << 20}} {
		b.Run(fmt.Sprintf("files=%d/calls=%d", size.files, size.calls), func(b *testing.B) {
			codex, home := b.TempDir(), b.TempDir()
			const row = `   12 | \tif err := step(\"a5f09c\"); err != nil { return err }\n`
			output := `"Exit code: 0\n` + strings.Repeat(row, size.outputBytes/len(row))
			var session codextest.Session
			for n := range size.files {
				session = codextest.Session{Root: fmt.Sprint("root", n), Start: time.Now().AddDate(0, 0, -1-n%360), TurnCalls: 4}
				for call := range size.calls {
					session.Append(b, codex, strings.Replace(session.Lines(call, call+1), `"Exit code: 0\n`, output, 1))
				}
			}
			scan := scanLines(b, codex)
			first, peak := timeUsage(b, codex, home, size.files*size.calls)
			session.Append(b, codex, session.Lines(size.calls, size.calls+1))
			again, _ := timeUsage(b, codex, home, size.files*size.calls+1)
			b.ReportMetric(float64(first), "ns/op")
			b.ReportMetric(first.Seconds()/scan.Seconds(), "first/scan")
			b.ReportMetric(again.Seconds()/scan.Seconds(), "again/scan")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func scanLines(b *testing.B, codex string) time.Duration {
	b.Helper()
	paths, err := filepath.Glob(filepath.Join(codex, "sessions", "*"))
	require.NoError(b, err)
	start, text := time.Now(), bufio.NewReaderSize(nil, 256<<10)
	for _, path := range paths {
		file, err := os.Open(path)
		require.NoError(b, err)
		for text.Reset(file); err == nil || errors.Is(err, bufio.ErrBufferFull); {
			_, err = text.ReadSlice('\n')
		}
		require.ErrorIs(b, errors.Join(err, file.Close()), io.EOF)
	}
	return time.Since(start)
}

func timeUsage(b *testing.B, codex, home string, calls int) (took time.Duration, peakMiB float64) {
	b.Helper()
	command := exec.CommandContext(b.Context(), collectortest.Binary(b), "usage", "--by", "day,model", "--json")
	command.Env = append(os.Environ(), local.HomeVariable+"="+home, "CODEX_HOME="+codex, codexhome.TranscriptsVariable+"=")
	var printed strings.Builder
	command.Stdout = &printed
	start := time.Now()
	require.NoError(b, command.Start())
	// The figure in rusage would include this process, which the command is a fork of.
	for {
		peak, err := highWaterMark(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		if err != nil {
			break
		}
		peakMiB = float64(peak) / 1024
		time.Sleep(5 * time.Millisecond)
	}
	require.NoError(b, command.Wait())
	took = time.Since(start)
	var report struct {
		Total struct {
			Calls int `json:"model_calls"`
		}
	}
	require.NoError(b, json.Unmarshal([]byte(printed.String()), &report))
	require.Equal(b, calls, report.Total.Calls)
	return took, peakMiB
}
