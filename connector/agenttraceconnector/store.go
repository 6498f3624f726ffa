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

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

// The stored format is described in docs/architecture.md.
const (
	formatVersion = 1
	// tenantEnd cannot occur in a tenant, which is JSON on one line.
	tenantEnd      = "\n"
	deliveryPrefix = "spans/"
)

func deliveryKey(who lineage.Tenant, number uint64) string {
	return fmt.Sprintf("%s%s%s%016x", who, tenantEnd, deliveryPrefix, number)
}

// save stages what has changed in a story.
func (n *narrator) save(who lineage.Tenant, s *story.Story) {
	err := s.Save(func(key string, value []byte) {
		if key = string(who) + tenantEnd + key; value == nil {
			n.journal.Delete(key)
		} else {
			n.journal.Put(key, value)
		}
	})
	if err != nil {
		n.countFault(journal.Failed)
		n.logger.Warn("Part of a session cannot be stored, and is kept in memory only.", zap.Error(err))
	}
}

// restore takes back the stories, and the spans that were never delivered.
func (n *narrator) restore(ctx context.Context, host component.Host) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var undelivered []*delivery
	options := journal.Options{
		Storage: n.config.Storage, Kind: component.KindConnector, ID: n.id,
		Version: formatVersion, MaxStateBytes: n.maxBytes, Logger: n.logger, Health: n.health, Count: n.countFault,
	}
	n.journal, err = journal.Open(ctx, host, options, func(key string, value []byte) error {
		who, name, found := strings.Cut(key, tenantEnd)
		if !found {
			return errors.New("not the key of an entry")
		}
		digits, isDelivery := strings.CutPrefix(name, deliveryPrefix)
		if !isDelivery {
			return n.story(lineage.Tenant(who)).Load(name, value)
		}
		number, numberErr := strconv.ParseUint(digits, 16, 63)
		traces, tracesErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(value)
		if numberErr != nil || tracesErr != nil {
			return errors.Join(numberErr, tracesErr)
		}
		n.lastDelivery = max(n.lastDelivery, number)
		undelivered = append(undelivered, &delivery{n, lineage.Tenant(who), key, slices.Clone(value), traces.SpanCount()})
		return nil
	})
	if n.journal == nil {
		clear(n.stories) // what stays in storage must not be told from here as well
		return err
	}
	for _, s := range n.stories {
		s.Resume(time.Now())
		n.storyBytes += s.Bytes()
	}
	for _, d := range undelivered {
		n.leavingBytes += int64(len(d.payload))
		n.outbox.Add(d)
	}
	return nil
}
