package codex

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Mentions finds the IDs by which a record may be tied to others, apart from
// its trace: every agent in its facts, and every UUID, since Codex names its
// threads and turns so. A result may repeat an ID, and is valid until the next call.
type Mentions struct {
	facts Facts
	ids   []string
}

// InLog returns the IDs in a log record.
func (m *Mentions) InLog(resource pcommon.Resource, record plog.LogRecord) []string {
	m.begin(resource)
	m.facts.ReadLog(record)
	m.addUUIDs(record.Attributes())
	return m.withAgents()
}

// InSpan returns the IDs in a span and its events.
func (m *Mentions) InSpan(resource pcommon.Resource, span ptrace.Span) []string {
	m.begin(resource)
	m.facts.ReadSpan(span)
	m.addUUIDs(span.Attributes())
	for _, event := range span.Events().All() {
		m.addUUIDs(event.Attributes())
	}
	return m.withAgents()
}

func (m *Mentions) begin(resource pcommon.Resource) {
	m.ids = m.ids[:0]
	m.facts.Reset()
	m.facts.ReadStamps(resource.Attributes())
}

func (m *Mentions) addUUIDs(attributes pcommon.Map) {
	for key, v := range attributes.All() {
		// A launcher may give any number of sessions one seed.
		if text := v.Str(); isUUID(text) && key != KeyTraceSeed {
			m.ids = append(m.ids, text)
		}
	}
}

func (m *Mentions) withAgents() []string {
	for _, fact := range m.facts.List {
		for _, agent := range [...]string{string(fact.Agent), string(fact.Other)} {
			if agent != "" {
				m.ids = append(m.ids, agent)
			}
		}
	}
	return m.ids
}

func isUUID(text string) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-'
}
