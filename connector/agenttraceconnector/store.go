package agenttraceconnector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
)

func deliveryKey(who lineage.Tenant, serial uint64) string {
	return fmt.Sprintf("%s%s%s%016x", who, tenantEnd, deliveryPrefix, serial)
}

// save adds what has changed in an assembler to an edit.
func (c *traceConnector) save(edit *journal.Edit, who lineage.Tenant, as *agentspan.Assembler) {
	err := as.Save(func(recordKey string, value []byte) {
		key := string(who) + tenantEnd + recordKey
		if value == nil {
			edit.Delete(key)
		} else {
			edit.Put(key, value)
		}
	})
	if err != nil {
		c.countFault(journal.Failed)
		c.logger.Warn("Part of a session cannot be stored, and is kept in memory only.", zap.Error(err))
	}
}

// restore takes back the sessions, and the spans that were never delivered. It returns the sender_instance that they came from.
func (c *traceConnector) restore(ctx context.Context, host component.Host) (sender string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	options := journal.Options{
		Storage:       c.config.Storage,
		Kind:          component.KindConnector,
		ID:            c.id,
		Version:       formatVersion,
		Upgrade:       c.migrate,
		MaxStateBytes: c.maxBytes,
		Logger:        c.logger,
		Health:        c.health,
		Count:         c.countFault,
	}
	state := &storedState{connector: c, loaders: map[lineage.Tenant]*agentspan.Loader{}}
	c.journal, err = journal.Open(ctx, host, options, state.load)
	if c.journal == nil {
		return "", err
	}
	c.adaptOptions(state.sender)
	for who, loader := range state.loaders {
		as := loader.Resume(time.Now(), c.options)
		c.assemblers[who] = as
		c.heldBytes += as.Bytes()
	}
	// With no traces pipeline, the spans stay stored until there is one to take them.
	if c.next != nil {
		for _, d := range state.undelivered {
			c.undeliveredBytes += int64(len(d.payload))
			c.outbox.Add(d)
		}
	}
	return state.sender, nil
}

// adaptOptions fits the assemblers' options to what became of the last run.
func (c *traceConnector) adaptOptions(lastSender string) {
	// The logs of work that seems to lack them may have been counted by the state that was lost.
	if c.journal.FollowsLoss() && c.options.Unlogged == agentspan.CountUnlogged {
		c.options.Unlogged = agentspan.CountNeverLogged
		c.logger.Warn("An earlier state was lost this week, so unlogged_work acts as auto until a later start. Nothing then counts twice.")
	}
	// spawn_link may yet pass on stored records of the Codex that has ended. They come from this machine, and so share its clock.
	if lastSender != "" && c.isNewSender(lastSender) {
		c.options.CodexStarted = event.Time(time.Now().UnixNano())
	}
}

// storedState collects the entries that the journal reads at a start.
type storedState struct {
	connector   *traceConnector
	sender      string
	loaders     map[lineage.Tenant]*agentspan.Loader
	undelivered []*delivery
}

func (s *storedState) load(key string, value []byte) error {
	if key == senderKey {
		s.sender = string(value)
		return nil
	}
	name, rest, found := strings.Cut(key, tenantEnd)
	if !found {
		return errors.New("not the key of an entry")
	}
	who := lineage.Tenant(name)
	if digits, isDelivery := strings.CutPrefix(rest, deliveryPrefix); isDelivery {
		return s.loadDelivery(who, key, digits, value)
	}
	if s.loaders[who] == nil {
		s.loaders[who] = new(agentspan.Loader)
	}
	return s.loaders[who].Load(rest, value)
}

func (s *storedState) loadDelivery(who lineage.Tenant, key, digits string, payload []byte) error {
	serial, serialErr := strconv.ParseUint(digits, 16, 63)
	traces, tracesErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(payload)
	if err := errors.Join(serialErr, tracesErr); err != nil {
		return err
	}
	s.connector.lastDelivery = max(s.connector.lastDelivery, serial)
	s.undelivered = append(s.undelivered, &delivery{
		connector: s.connector,
		tenant:    who,
		key:       key,
		payload:   slices.Clone(payload),
		spans:     traces.SpanCount(),
	})
	return nil
}

// These entries are stored:
//
//	TENANT \n spans/SERIAL   Undelivered agent spans, as an OTLP request
//	TENANT \n record/SERIAL  A record as in agentspan's stored.go. With capture_content it has content until its span is emitted
//	sender                   The setting sender_instance of the last start
const (
	formatVersion = 5
	senderKey     = "sender"
	// tenantEnd cannot occur in a tenant, which is JSON on one line.
	tenantEnd      = "\n"
	deliveryPrefix = "spans/"
)
