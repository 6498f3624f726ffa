package agenttraceconnector

import (
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
)

// This file holds all that the connector knows of earlier versions of its stored format.

// migrate converts the entries of an earlier version to today's. Undelivered spans are the same in every version.
func (c *traceConnector) migrate(version int, old map[string][]byte) (map[string][]byte, error) {
	if version > 1 {
		return migrateEachRecord(version, old), nil
	}
	return c.migrateV1(old)
}

// migrateEachRecord is for versions 2 to 4, whose keys are the same as today's.
func migrateEachRecord(version int, old map[string][]byte) map[string][]byte {
	migrated := map[string][]byte{}
	for key, value := range old {
		_, rest, _ := strings.Cut(key, tenantEnd)
		if strings.HasPrefix(rest, deliveryPrefix) {
			migrated[key] = value
			continue
		}
		// A damaged record is left empty, and is counted when it is loaded.
		migrated[key], _ = agentspan.MigrateRecord(version, value)
	}
	return migrated
}

// migrateV1 converts each tenant's entries together, since they do not match today's records one to one.
func (c *traceConnector) migrateV1(old map[string][]byte) (map[string][]byte, error) {
	migrated := map[string][]byte{}
	byTenant := map[string]map[string][]byte{}
	for key, value := range old {
		who, rest, _ := strings.Cut(key, tenantEnd)
		if strings.HasPrefix(rest, deliveryPrefix) {
			migrated[key] = value
			continue
		}
		if byTenant[who] == nil {
			byTenant[who] = map[string][]byte{}
		}
		byTenant[who][rest] = value
	}
	for who, entries := range byTenant {
		as, unreadable := agentspan.MigrateV1(time.Now(), entries)
		for range unreadable {
			c.countFault(journal.Damaged)
		}
		err := as.Save(func(key string, value []byte) {
			migrated[who+tenantEnd+key] = slices.Clone(value)
		})
		if err != nil {
			return nil, err
		}
	}
	return migrated, nil
}
