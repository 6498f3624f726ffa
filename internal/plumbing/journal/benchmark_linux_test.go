package journal

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

type extensions map[component.ID]component.Component

func (e extensions) GetExtensions() map[component.ID]component.Component { return e }

func bytesWritten(b *testing.B) (written int) {
	counters, err := os.ReadFile("/proc/self/io")
	require.NoError(b, err)
	_, err = fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", new(int), &written)
	require.NoError(b, err)
	return written
}

// BenchmarkWrites shows what file_storage writes for a call that changes three
// small entries with random keys, of which one stays.
func BenchmarkWrites(b *testing.B) {
	for _, callsPerCommit := range []int{1, 4, 32} {
		for _, writeAhead := range []bool{false, true} {
			b.Run(fmt.Sprintf("calls_per_commit=%d/write_ahead=%t", callsPerCommit, writeAhead), func(b *testing.B) {
				factory := filestorage.NewFactory()
				config := factory.CreateDefaultConfig().(*filestorage.Config)
				config.Directory = b.TempDir()
				settings := extensiontest.NewNopSettings(factory.Type())
				files, err := factory.Create(b.Context(), settings, config)
				require.NoError(b, err)
				j, err := Open(b.Context(), extensions{settings.ID: files}, Options{
					Storage: &settings.ID, ID: settings.ID, Version: 1, WriteAhead: writeAhead, Logger: zap.NewNop(), Health: new(health.Status),
				}, nil)
				require.NoError(b, err)

				random, before, open := rand.New(rand.NewPCG(1, 2)), bytesWritten(b), "call"
				for n := 1; b.Loop(); n++ {
					var edit Edit
					edit.Delete(open)
					open = fmt.Sprintf("call/%016x", random.Uint64())
					edit.Put(open, fmt.Appendf(nil, "%0300x", random.Uint64()))
					edit.Put(fmt.Sprintf("emitted/%016x", random.Uint64()), make([]byte, 40))
					if j.Apply(edit); n%callsPerCommit == 0 {
						j.Flush(b.Context())
					}
				}
				require.NoError(b, j.Close(b.Context()))
				b.ReportMetric(float64(bytesWritten(b)-before)/1024/float64(b.N), "KiB/call")
			})
		}
	}
}
