//go:build linux

package tree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// BenchmarkMemory runs the binary on files of 100 MB and 1 GB, and reports its
// peak resident memory. Each file is one real session and then, again and again
// with fresh IDs, either that whole session or only its spans that tell of no agent.
func BenchmarkMemory(b *testing.B) {
	binary := collectortest.Binary(b)
	run := capture.Load(b, "0.177.4/nested-v2")
	session := encode(b, run.Requests)
	for _, filler := range []struct {
		name string
		text []byte
	}{{"more noise", encode(b, housekeeping(run.Requests))}, {"more sessions", session}} {
		for _, megabytes := range []int{100, 1000} {
			b.Run(fmt.Sprintf("%s/%d MB", filler.name, megabytes), func(b *testing.B) {
				copies := megabytes * 1e6 / len(filler.text)
				path := writeCopies(b, session, filler.text, copies)
				b.SetBytes(int64(len(session) + copies*len(filler.text)))
				for b.Loop() {
					command := exec.CommandContext(b.Context(), binary, "tree", "--json", path)
					output, err := command.Output()
					require.NoError(b, err)
					var document struct{ Agents []struct{} }
					require.NoError(b, json.Unmarshal(output, &document))
					b.ReportMetric(float64(len(document.Agents)), "agents")
					b.ReportMetric(float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
				}
			})
		}
	}
}

func encode(b *testing.B, requests []capture.Request) []byte {
	b.Helper()
	var text []byte
	for _, request := range requests {
		line, err := new(ptrace.JSONMarshaler).MarshalTraces(request.Traces)
		if request.IsLogs() {
			line, err = new(plog.JSONMarshaler).MarshalLogs(request.Logs)
		}
		require.NoError(b, err)
		text = append(append(text, line...), '\n')
	}
	return text
}

// housekeeping strips the requests to Codex's most common spans, which are its own file and state work.
func housekeeping(requests []capture.Request) []capture.Request {
	names := []string{"append_items", "persist_rollout_items", "fs.get_metadata", "fs.read_file", "environments.snapshot", "auth"}
	requests = slices.DeleteFunc(requests, capture.Request.IsLogs)
	for _, request := range requests {
		for _, resource := range request.Traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				scope.Spans().RemoveIf(func(span ptrace.Span) bool { return !slices.Contains(names, span.Name()) })
			}
		}
	}
	return requests
}

var threadTurnOrSpanID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|Id":"[0-9a-f]{16,32}`)

// writeCopies ends every ID in a copy with the copy's number.
func writeCopies(b *testing.B, first, filler []byte, copies int) string {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "otlp.jsonl"))
	require.NoError(b, err)
	_, err = file.Write(first)
	require.NoError(b, err)
	filler = bytes.Clone(filler)
	ids := threadTurnOrSpanID.FindAllIndex(filler, -1)
	for n := range copies {
		suffix := fmt.Sprintf("%06x", n)
		for _, id := range ids {
			copy(filler[id[1]-len(suffix):], suffix)
		}
		_, err = file.Write(filler)
		require.NoError(b, err)
	}
	require.NoError(b, file.Close())
	return file.Name()
}
