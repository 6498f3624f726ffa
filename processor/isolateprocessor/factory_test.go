package isolateprocessor

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spawnlink/otelcol-codex/processor/isolateprocessor/internal/metadata"
)

func TestRefusedDataIsRetriedUpToTheBoundAndNeverReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var refusing atomic.Bool
		var sink consumertest.LogsSink
		next, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
			if refusing.Load() {
				return errors.New("the queue is full")
			}
			return sink.ConsumeLogs(ctx, logs)
		})
		require.NoError(t, err)
		isolated, err := NewFactory().CreateLogs(t.Context(), processortest.NewNopSettings(metadata.Type), &Config{MaxHeldMiB: 1}, next)
		require.NoError(t, err)
		require.NoError(t, isolated.Start(t.Context(), componenttest.NewNopHost()))
		send := func() {
			logs := plog.NewLogs()
			logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(strings.Repeat("x", 300<<10))
			request, end := context.WithTimeout(t.Context(), time.Second)
			defer end()
			require.NoError(t, isolated.ConsumeLogs(request, logs))
		}

		send()
		assert.Equal(t, 1, sink.LogRecordCount(), "delivered before the call returns")

		refusing.Store(true)
		for range 5 {
			send()
		}
		time.Sleep(time.Hour)
		refusing.Store(false)
		time.Sleep(time.Minute)
		assert.Equal(t, 1+3, sink.LogRecordCount(), "three fit the bound")
		require.NoError(t, isolated.Shutdown(t.Context()))
	})
}
