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

// A key is the tenant, a line feed, a kind, a slash and a serial number. A value of the kind spans is undelivered
// agent spans as an OTLP request. One of the kind record is as in agentspan's stored.go, and with capture_content
// holds content until its span is exported. One more entry, senderKey, has the setting sender_instance of the last start.
const (
	formatVersion = 5
	senderKey     = "sender"
	// tenantEnd cannot occur in a tenant, which is JSON on one line.
	tenantEnd      = "\n"
	deliveryPrefix = "spans/"
)

func deliveryKey(who lineage.Tenant, number uint64) string {
	return fmt.Sprintf("%s%s%s%016x", who, tenantEnd, deliveryPrefix, number)
}

// save adds what has changed in an assembler to an edit.
func (c *traceConnector) save(edit *journal.Edit, who lineage.Tenant, as *agentspan.Assembler) {
	err := as.Save(func(key string, value []byte) {
		if key = string(who) + tenantEnd + key; value == nil {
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
	var undelivered []*delivery
	loaders := map[lineage.Tenant]*agentspan.Loader{}
	options := journal.Options{
		Storage: c.config.Storage, Kind: component.KindConnector, ID: c.id, Version: formatVersion, Upgrade: c.migrate,
		MaxStateBytes: c.maxBytes, Logger: c.logger, Health: c.health, Count: c.countFault,
	}
	c.journal, err = journal.Open(ctx, host, options, func(key string, value []byte) error {
		if key == senderKey {
			sender = string(value)
			return nil
		}
		name, rest, found := strings.Cut(key, tenantEnd)
		if !found {
			return errors.New("not the key of an entry")
		}
		who := lineage.Tenant(name)
		digits, isDelivery := strings.CutPrefix(rest, deliveryPrefix)
		if !isDelivery {
			if loaders[who] == nil {
				loaders[who] = new(agentspan.Loader)
			}
			return loaders[who].Load(rest, value)
		}
		number, numberErr := strconv.ParseUint(digits, 16, 63)
		traces, tracesErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(value)
		if numberErr != nil || tracesErr != nil {
			return errors.Join(numberErr, tracesErr)
		}
		c.lastDelivery = max(c.lastDelivery, number)
		undelivered = append(undelivered, &delivery{c, who, key, slices.Clone(value), traces.SpanCount()})
		return nil
	})
	if c.journal == nil {
		return "", err
	}
	// The logs of work that seems to lack them may have been counted by the state that was lost.
	if c.journal.FollowsLoss() && c.options.Unlogged == agentspan.CountUnlogged {
		c.options.Unlogged = agentspan.CountNeverLogged
		c.logger.Warn("An earlier state was lost this week, so unlogged_work acts as auto until a later start. Nothing then counts twice.")
	}
	// spawn_link may yet pass on stored records of the Codex that has ended. They come from this machine, and so share its clock.
	if sender != "" && c.isNewSender(sender) {
		c.options.CodexStarted = event.Time(time.Now().UnixNano())
	}
	for who, loader := range loaders {
		c.assemblers[who] = loader.Resume(time.Now(), c.options)
		c.heldBytes += c.assemblers[who].Bytes()
	}
	if c.next == nil {
		return sender, nil // the spans stay stored until a traces pipeline is there to take them
	}
	for _, d := range undelivered {
		c.undeliveredBytes += int64(len(d.payload))
		c.outbox.Add(d)
	}
	return sender, nil
}
