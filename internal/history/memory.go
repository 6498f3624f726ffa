package history

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Memory is a history that needs no disk, for the records of one run. It is safe for concurrent use.
//
// A query sees every record that has been added, or else Err says why not. Nothing is pruned, so at its limit it takes no more.
type Memory struct {
	*Store
	projects project.Locator
	maxBytes int64
	// unfiled counts the bytes that were put in the inbox, where they are not yet compressed.
	unfiled atomic.Int64
	isFull  atomic.Bool
	// failure is the first error with which records were lost.
	failure atomic.Pointer[error]
}

// NewMemory returns an empty history. warn is told of transcripts that cannot be read.
func NewMemory(ctx context.Context, warn func(message string)) (*Memory, error) {
	const name = "the history in memory"
	d, err := storedFiles{}.copy(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := d.prepare(ctx); err != nil {
		return nil, errors.Join(err, d.pool.Close())
	}
	m := &Memory{Store: &Store{path: name, open: d, warn: warn}, maxBytes: defaultMaxSize}
	m.inMemory.Store(true)
	return m, nil
}

// AddLogs stores a copy of the logs without their content.
func (m *Memory) AddLogs(ctx context.Context, logs plog.Logs) {
	own := newRecords()
	codex.CopyUsedLogs(logs, own.logs)
	m.add(ctx, own)
}

// AddTraces is AddLogs for spans.
func (m *Memory) AddTraces(ctx context.Context, traces ptrace.Traces) {
	own := newRecords()
	codex.CopyUsedSpans(traces, own.spans)
	m.add(ctx, own)
}

func (m *Memory) add(ctx context.Context, own records) {
	if own.count() == 0 || m.isFull.Load() {
		return
	}
	// A sender that hangs up will not send the records again.
	ctx = context.WithoutCancel(ctx)
	if err := m.addExport(ctx, own.redact(&m.projects)); err != nil {
		m.failure.CompareAndSwap(nil, &err)
	}
}

// addExport files the inbox whenever a chunk's worth has come together.
func (m *Memory) addExport(ctx context.Context, export batch) error {
	if err := m.write(ctx, func(t *transaction) { t.addToInbox(export, time.Now()) }); err != nil {
		return err
	}
	unfiled := m.unfiled.Add(int64(export.size()))
	if unfiled < chunkSize {
		return nil
	}
	m.unfiled.Store(0)
	return m.use(ctx, func(d *database) error { return m.file(ctx, d) })
}

// file compresses the inbox, and notes when the history has reached its limit.
func (m *Memory) file(ctx context.Context, d *database) error {
	if err := d.fileInbox(ctx); err != nil {
		return err
	}
	const usedBytes = `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`
	var size int64
	if err := d.pool.QueryRowContext(ctx, usedBytes).Scan(&size); err != nil {
		return err
	}
	if size >= m.maxBytes {
		m.isFull.Store(true)
	}
	return nil
}

// Err returns why queries may lack some of the records, or nil.
func (m *Memory) Err() error {
	failure := m.failure.Load()
	if failure != nil {
		return *failure
	}
	if m.isFull.Load() {
		return fmt.Errorf("the run's records have reached their limit of %d MiB in memory, so later ones are left out", m.maxBytes>>20)
	}
	if m.behind.Load() {
		return errors.New("the latest records could not be filed")
	}
	return nil
}

// SaveAs writes it to a new file, which opens like any history.
func (m *Memory) SaveAs(ctx context.Context, path string) error {
	if err := createFile(path); err != nil {
		return err
	}
	d, err := m.current(ctx)
	if err != nil {
		return err
	}
	_, err = d.pool.ExecContext(ctx, `VACUUM INTO ?`, path)
	return err
}
