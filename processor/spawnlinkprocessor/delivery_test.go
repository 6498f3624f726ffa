package spawnlinkprocessor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestRefusedRecordsAreKeptAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.backend.Refuse(errBusy)
		r.send(codextest.Root("root"), codextest.Work("a"), codextest.Log("shop.checkout", "b"))
		time.Sleep(10 * ttl)
		require.Empty(t, r.out())
		r.backend.Refuse(nil)
		time.Sleep(10 * time.Second)
		assert.Len(t, r.out(), 3)
		assert.Equal(t, []edge{{scope: "unlinked", reason: "ttl"}}, r.edges("a"))
		assert.Zero(t, r.metric("held_bytes")+r.metric("refused_records"))
	})
}

func emptyAndRefuse(_ context.Context, request capture.Request) error {
	request.Logs.ResourceLogs().MoveAndAppendTo(plog.NewResourceLogsSlice())
	return errBusy
}

func TestAConsumerThatEmptiesABatchAndRefusesLosesNothingAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Work("a"))
		r.backend.Answer(emptyAndRefuse)
		require.ErrorIs(t, r.try(t.Context(), codextest.Requests(codextest.Root("root"))...), errBusy)
		time.Sleep(2 * ttl)
		r.backend.Refuse(nil)
		require.NoError(t, r.stop())
		assert.Len(t, r.edges("a"), 1)
	})
}

func TestPermanentRefusalsAreCountedAndNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.backend.Refuse(consumererror.NewPermanent(errBusy))
		require.Error(t, r.try(t.Context(), codextest.Requests(codextest.Root("root"))...))
		r.send(codextest.Work("a"), codextest.Work("b"))
		time.Sleep(ttl)
		assert.EqualValues(t, 3, r.metric("refused_records"))
		r.backend.Refuse(nil)
		require.NoError(t, r.stop())
		assert.Empty(t, r.out())
	})
}

func TestInputIsRefusedOnlyWhenFullAndLeavesNoCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		r.backend.Refuse(errBusy)
		var acknowledged []string
		for i := range 30 {
			agent := fmt.Sprint(i)
			if r.try(t.Context(), codextest.Requests(bulky(agent), codextest.Work(agent), bulky("root"), codextest.Root("root"))...) == nil {
				acknowledged = append(acknowledged, agent)
			}
			require.LessOrEqual(t, r.metric("held_bytes"), int64(1<<20))
		}
		require.Equal(t, []string{"0", "1", "2", "3"}, acknowledged)
		r.backend.Refuse(nil)
		require.NoError(t, r.stop())
		assert.Len(t, r.out(), 4*len(acknowledged))
		assert.Empty(t, r.edges("4"))
	})
}

func TestAStalledSignalDoesNotBlockTheOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		resume := make(chan struct{})
		r.backend.Answer(func(_ context.Context, request capture.Request) error {
			if !request.IsLogs() {
				<-resume
			}
			return nil
		})
		for i := range 9 {
			turn := codextest.Turn(fmt.Sprint("t", i), "t", "")
			turn.Attributes["padding"] = bulky("").Attributes["padding"]
			r.send(turn)
		}
		time.Sleep(ttl)
		for i := range 20 {
			r.send(bulky(fmt.Sprint(i)))
		}
		time.Sleep(ttl)
		assert.Len(t, r.out(), 20)
		close(resume)
		assert.Len(t, r.out(), 29)
	})
}

func TestShutdownSaysWhatItCouldNotDeliver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Work("a"))
		r.backend.Answer(func(ctx context.Context, _ capture.Request) error {
			<-ctx.Done()
			return ctx.Err()
		})
		require.ErrorContains(t, r.stop(), "1 records were still undelivered")
	})
}

func TestConcurrentSendersLoseAndRepeatNothing(t *testing.T) {
	c := capture.Shared(t, "0.177.4/app-server-v2")
	synctest.Test(t, func(t *testing.T) {
		r := startOn(t, codextest.NewDisk(nil))
		var senders sync.WaitGroup
		sent := 0
		for _, request := range c.WithHooks() {
			sent += request.Records()
			senders.Go(func() { assert.NoError(t, r.try(t.Context(), request)) })
		}
		senders.Wait()
		assert.Len(t, r.out(), sent)
		assert.Len(t, r.with(stamp.KeyReason, ""), sent)
	})
}

// The file exporter closes its file when the first of its pipelines stops.
func TestTheFirstSignalToStopFlushesBoth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Work("a"), codextest.Turn("a", "t", ""))
		require.NoError(t, r.traces.Shutdown(t.Context()))
		assert.Len(t, r.backend.Outputs(), 2)
	})
}

func TestWhatAFilterLeavesOfARefusedBatchIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.backend.Answer(func(_ context.Context, request capture.Request) error {
			request.Logs.ResourceLogs().RemoveIf(func(group plog.ResourceLogs) bool { return group.Resource().Attributes().Len() > 0 })
			return errBusy
		})
		noise := codextest.Log("shop.checkout", "b")
		noise.Resource = codextest.Attributes{"service.name": "shop"}
		r.send(noise, codextest.Root("root"), codextest.Work("a"))
		r.backend.Refuse(nil)
		require.NoError(t, r.stop())
		assert.Len(t, r.out(), 2)
	})
}

func TestARefusedBatchComesBackWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		r.backend.Refuse(errBusy)
		logs := codextest.Requests(append(slices.Repeat([]codextest.Record{bulky("root")}, 11), codextest.Root("root"), codextest.Work("a"))...)[0].Logs
		require.ErrorIs(t, r.logs.ConsumeLogs(t.Context(), logs), errBusy)
		assert.Equal(t, 13, logs.LogRecordCount())
	})
}
