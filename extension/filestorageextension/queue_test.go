package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

type entries = map[string][]byte

// failure is the kind of batch that a disk refuses.
type failure func(*storage.Operation) bool

var failures = map[string]failure{
	"no room for values":    isSet,
	"no room for deletions": func(op *storage.Operation) bool { return !isRead(op) },
	"no commit at all":      func(*storage.Operation) bool { return true },
}

// queueDisk is a database that can fail, and that notes what a kill would leave after each operation.
type queueDisk struct {
	*codextest.Disk
	mu      sync.Mutex
	refuses failure
	cuts    []entries
}

func newQueueDisk(stored entries) *queueDisk { return &queueDisk{Disk: codextest.NewDisk(stored)} }

func (d *queueDisk) fail(refuses failure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refuses = refuses
}

func (d *queueDisk) Batch(ctx context.Context, ops ...*storage.Operation) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.refuses != nil && slices.ContainsFunc(ops, d.refuses) {
		return storage.ErrStorageFull
	}
	err := d.Disk.Batch(ctx, ops...)
	d.cuts = append(d.cuts, d.Entries())
	return err
}

// oneClient is a host whose storage extension gives out a client that exists.
type oneClient struct {
	component.StartFunc
	component.ShutdownFunc
	client walkingClient
}

func (h *oneClient) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{codextest.DiskID: h}
}

func (h *oneClient) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return plainClient{h.client}, nil
}

// stockQueue is the Collector's own sending queue, before a backend that takes spans by their names.
type stockQueue struct {
	exporter.Traces
	t *testing.T

	mu        sync.Mutex
	takes     func(name string) bool
	delivered []string
}

func down(string) bool { return false }
func up(string) bool   { return true }

const consumers, capacity = 3, 8

func startStockQueue(t *testing.T, host component.Host, takes func(string) bool) *stockQueue {
	t.Helper()
	q := &stockQueue{t: t, takes: takes}
	config := exporterhelper.NewDefaultQueueConfig()
	config.StorageID = &codextest.DiskID
	config.NumConsumers = consumers
	config.QueueSize = capacity
	retry := configretry.NewDefaultBackOffConfig()
	retry.MaxElapsedTime = 0
	settings := exportertest.NewNopSettings(exportertest.NopType)
	settings.ID = ownersID
	var err error
	q.Traces, err = exporterhelper.NewTraces(t.Context(), settings, struct{}{}, q.export,
		exporterhelper.WithQueue(configoptional.Some(config)), exporterhelper.WithRetry(retry))
	require.NoError(t, err)
	require.NoError(t, q.Start(t.Context(), host))
	synctest.Wait()
	return q
}

// startQueue puts our client between the queue and a database.
func startQueue(t *testing.T, database walkingClient, h *handover, takes func(string) bool) *stockQueue {
	t.Helper()
	client, err := openQueue(t.Context(), database, h, zap.NewNop())
	require.NoError(t, err)
	return startStockQueue(t, &oneClient{client: client}, takes)
}

func (q *stockQueue) export(_ context.Context, traces ptrace.Traces) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if traces.SpanCount() == 0 {
		return nil // The queue sends this in place of an item that it does not find.
	}
	name := traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Name()
	if !q.takes(name) {
		return errors.New("the backend is down")
	}
	q.delivered = append(q.delivered, name)
	return nil
}

func (q *stockQueue) offer(name string) error {
	traces := ptrace.NewTraces()
	traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty().SetName(name)
	defer synctest.Wait()
	return q.ConsumeTraces(q.t.Context(), traces)
}

func (q *stockQueue) add(names ...string) {
	q.t.Helper()
	for _, name := range names {
		require.NoError(q.t, q.offer(name))
	}
}

// bringUp makes the backend take everything, and waits out the pauses between retries.
func (q *stockQueue) bringUp() {
	q.mu.Lock()
	q.takes = up
	q.mu.Unlock()
	time.Sleep(time.Minute)
}

func (q *stockQueue) stop() (delivered []string) {
	q.t.Helper()
	require.NoError(q.t, q.Shutdown(q.t.Context()))
	return q.delivered
}

// drain returns what a start with a good disk and a good backend delivers.
func drain(t *testing.T, stored entries) []string {
	t.Helper()
	disk := newQueueDisk(stored)
	delivered := startQueue(t, disk, new(handover), up).stop()
	require.Equal(t, []string{indexKey}, slices.Collect(maps.Keys(disk.Entries())), "no item is left behind")
	return delivered
}

var backlog = []string{"a", "b", "c", "d", "e", "f", "g", "h"}

// fullQueue returns what the queue alone stores of backlog. Delivered items lie between those that it has sent in vain.
func fullQueue(t *testing.T) entries {
	t.Helper()
	disk := codextest.NewDisk(nil)
	q := startStockQueue(t, disk, func(name string) bool { return name == "taken" })
	q.add("taken", "a", "taken", "taken", "b", "taken")
	q.add(backlog[2:]...)
	require.ErrorIs(t, q.offer("one too many"), exporterhelper.ErrQueueIsFull)
	q.stop()
	return disk.Entries()
}

func TestTheStockQueueHasTheLayoutThatWeKnow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored := fullQueue(t)
		assert.ElementsMatch(t, strings.Fields("qmv0 1 4 6 7 8 9 10 11"), slices.Collect(maps.Keys(stored)))
		index, err := parseQueueIndex(stored[indexKey])
		require.NoError(t, err)
		assert.Equal(t, itemNumber(7), index.next)
		assert.ElementsMatch(t, []itemNumber{1, 4, 6}, index.dispatched)
		// The count of spans, their size, and the queue's end.
		assert.Regexp(t, `^090800000000000000`+`11.{16}`+`210c00000000000000$`, fmt.Sprintf("%x", index.others))
	})
}

func TestAKillAfterAnyOperationLosesNoItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stored := fullQueue(t)
		left := slices.Clone(backlog)
		// Each run delivers one item, out of order, and adds one.
		for _, taken := range []string{"b", "d", "a", "c"} {
			disk := newQueueDisk(stored)
			q := startQueue(t, disk, new(handover), func(name string) bool { return name == taken })
			q.add("after " + taken)
			require.Equal(t, []string{taken}, q.stop())

			states := [][]string{slices.Sorted(slices.Values(left))}
			left = slices.DeleteFunc(left, func(name string) bool { return name == taken })
			states = append(states, slices.Sorted(slices.Values(left)))
			left = append(left, "after "+taken)
			states = append(states, slices.Sorted(slices.Values(left)))
			require.NotEmpty(t, disk.cuts)
			for _, cut := range disk.cuts {
				require.Contains(t, states, slices.Sorted(slices.Values(drain(t, cut))))
			}
			stored = disk.Entries()
			require.ElementsMatch(t, left, drain(t, stored))
			require.ElementsMatch(t, left, startStockQueue(t, codextest.NewDisk(stored), up).stop(), "with contrib's file_storage")
		}
	})
}

// onEachFullDisk runs a test on a stored backlog, for each way in which a disk can be full.
func onEachFullDisk(t *testing.T, test func(t *testing.T, disk *queueDisk, start func(*handover, func(string) bool) *stockQueue)) {
	t.Helper()
	for name, refuses := range failures {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := newQueueDisk(fullQueue(t))
				test(t, disk, func(h *handover, takes func(string) bool) *stockQueue {
					disk.fail(nil) // A disk that cannot be read at the start stops it.
					client, err := openQueue(t.Context(), disk, h, zap.NewNop())
					require.NoError(t, err)
					disk.fail(refuses)
					return startStockQueue(t, &oneClient{client: client}, takes)
				})
			})
		})
	}
}

func TestStartsAndStopsOnAFullDiskLoseNoItem(t *testing.T) {
	onEachFullDisk(t, func(t *testing.T, disk *queueDisk, start func(*handover, func(string) bool) *stockQueue) {
		for range 3 {
			require.Empty(t, start(new(handover), down).stop())
		}
		q := start(new(handover), down)
		q.bringUp()
		disk.fail(nil)
		time.Sleep(2 * queueRetryPause)
		assert.Empty(t, drain(t, disk.Entries()), "a kill now repeats nothing")
		assert.ElementsMatch(t, backlog, q.stop())
	})
}

func TestWithNoSourceAFullDiskRefusesNewItems(t *testing.T) {
	onEachFullDisk(t, func(t *testing.T, disk *queueDisk, start func(*handover, func(string) bool) *stockQueue) {
		q := start(new(handover), func(name string) bool { return name == "a" })
		require.ErrorIs(t, q.offer("refused"), storage.ErrStorageFull)
		disk.fail(nil)
		q.stop()
		assert.ElementsMatch(t, backlog[1:], drain(t, disk.Entries()))
	})
}

func TestASourceKeepsItsCopyWhileAnItemWaitsForTheDisk(t *testing.T) {
	for ending, end := range map[string]func(*testing.T, *queueDisk, *stockQueue){
		"the disk has room": func(_ *testing.T, disk *queueDisk, _ *stockQueue) { disk.fail(nil) },
		"the backend is up": func(_ *testing.T, _ *queueDisk, q *stockQueue) { q.bringUp() },
	} {
		t.Run(ending, func(t *testing.T) {
			onEachFullDisk(t, func(t *testing.T, disk *queueDisk, start func(*handover, func(string) bool) *stockQueue) {
				h := new(handover)
				source := plainClient{newSourceClient(codextest.NewDisk(nil), h, connectorStage)}
				q := start(h, func(name string) bool { return name == "a" })
				q.add("new")
				require.NoError(t, source.Set(t.Context(), "other work", nil))
				require.ErrorIs(t, source.Delete(t.Context(), "its copy"), storage.ErrStorageFull)

				end(t, disk, q)
				require.NoError(t, source.Delete(t.Context(), "its copy"))
				atDeletion := disk.Entries()
				assert.Contains(t, slices.Concat(q.stop(), drain(t, atDeletion)), "new")
			})
		})
	}
}

func TestWhatWaitsForTheDiskIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := new(handover)
		newSourceClient(codextest.NewDisk(nil), h, connectorStage)
		disk := newQueueDisk(nil)
		file := newQueueFile(disk, h, zap.NewNop())
		disk.fail(isSet)
		half := make([]byte, maxWaitingBytes/2)
		require.NoError(t, file.write(t.Context(), queueIndex{}, changes{"0": half}))
		require.NoError(t, file.write(t.Context(), queueIndex{}, changes{"1": half}))
		require.ErrorIs(t, file.write(t.Context(), queueIndex{}, changes{"2": {1}}), storage.ErrStorageFull)
		disk.fail(nil)
		require.NoError(t, file.close(t.Context()))
		assert.ElementsMatch(t, []string{indexKey, "0", "1"}, slices.Collect(maps.Keys(disk.Entries())))
	})
}

// unreadableDisk fails at every read of an item.
type unreadableDisk struct{ *queueDisk }

func (unreadableDisk) Walk(context.Context, storage.WalkFunc) error { return errors.New("I/O error") }

func TestAnItemThatCannotBeReadStaysForTheNextStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newQueueDisk(fullQueue(t))
		disk.fail(func(op *storage.Operation) bool { return isRead(op) && (op.Key == "4" || op.Key == "8") })
		delivered := startQueue(t, unreadableDisk{disk}, new(handover), up).stop()
		require.Len(t, delivered, len(backlog)-2)
		assert.ElementsMatch(t, []string{"b", "e"}, drain(t, disk.Entries()))
	})
}

func TestAProcessorKeepsItsCopyWhileAConnectorCannotStore(t *testing.T) {
	h := new(handover)
	disk := codextest.NewDisk(nil)
	processor := plainClient{newSourceClient(codextest.NewDisk(nil), h, processorStage)}
	connector := plainClient{newSourceClient(disk, h, connectorStage)}
	disk.SetFull(true)
	require.Error(t, connector.Set(t.Context(), "handed over", nil))
	require.NoError(t, connector.Delete(t.Context(), "to make room"))
	require.ErrorIs(t, processor.Delete(t.Context(), "its copy"), storage.ErrStorageFull)

	disk.SetFull(false)
	require.NoError(t, connector.Set(t.Context(), "handed over", nil))
	require.NoError(t, processor.Delete(t.Context(), "its copy"))
}

// realHost offers the extension itself.
type realHost struct{ storage.Extension }

func (h realHost) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{codextest.DiskID: h.Extension}
}

func TestAQueueSurvivesADatabaseThatTakesNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		small := realHost{newExtension(t, dir, func(c *filestorage.Config) { c.MaxSize = 256 << 10 })}
		q := startStockQueue(t, small, down)
		var stored []string
		for n := range capacity {
			name := strings.Repeat(fmt.Sprint(n), 30<<10)
			if q.offer(name) == nil {
				stored = append(stored, name)
			}
		}
		q.stop()
		require.NotEmpty(t, stored)
		require.Less(t, len(stored), capacity)
		for range 3 {
			startStockQueue(t, small, down).stop()
		}
		delivered := startStockQueue(t, realHost{newExtension(t, dir)}, up).stop()
		slices.Sort(delivered)
		assert.True(t, slices.Equal(stored, delivered), "%d were stored, and %d delivered", len(stored), len(delivered))
	})
}
