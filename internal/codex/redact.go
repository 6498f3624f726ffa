package codex

import (
	"cmp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// What stands in place of a name that may be content.
const (
	unnamedSpan  = "span"
	unnamedEvent = "event"
)

// maxResourceAttributes bounds what later components copy for each agent.
const maxResourceAttributes = 128

// identityPrefixes start the resource attributes that name a person or a machine.
var identityPrefixes = []string{"host.name", "host.id", "host.ip", "host.mac", "user.", "enduser.", "process."}

var severities = []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR"}

// Redactor removes all that the readers do not ask for. They read the same
// from what is left, apart from the classes that are not kept.
type Redactor struct {
	Keep Class
	// TraceStateKeys are all that is kept of a span's tracestate.
	TraceStateKeys TraceStateKeys
	// DropUnused drops whole records that no reader uses.
	DropUnused bool
	// Projects, if set, makes the class Project a repository's whole path on this machine.
	Projects *project.Locator
}

// Logs redacts a batch in place. Scopes are emptied, so each resource is left with one.
func (r Redactor) Logs(logs plog.Logs) {
	logs.ResourceLogs().RemoveIf(func(group plog.ResourceLogs) bool {
		kept := plog.NewLogRecordSlice()
		group.ScopeLogs().RemoveIf(func(scope plog.ScopeLogs) bool {
			scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool { return !r.log(record) })
			scope.LogRecords().MoveAndAppendTo(kept)
			return true
		})
		records := group.ScopeLogs().AppendEmpty().LogRecords()
		kept.MoveAndAppendTo(records)
		group.SetSchemaUrl("")
		redactResource(group.Resource())
		return records.Len() == 0
	})
}

// Traces is like Logs.
func (r Redactor) Traces(traces ptrace.Traces) {
	traces.ResourceSpans().RemoveIf(func(group ptrace.ResourceSpans) bool {
		kept := ptrace.NewSpanSlice()
		group.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			scope.Spans().RemoveIf(func(span ptrace.Span) bool { return !r.span(span) })
			scope.Spans().MoveAndAppendTo(kept)
			return true
		})
		spans := group.ScopeSpans().AppendEmpty().Spans()
		kept.MoveAndAppendTo(spans)
		group.SetSchemaUrl("")
		redactResource(group.Resource())
		return spans.Len() == 0
	})
}

// redactResource keeps keys that are not in the table, such as a team's name:
// whoever runs Codex sets them, and agent spans carry them on.
func redactResource(resource pcommon.Resource) {
	kept := 0
	resource.Attributes().RemoveIf(func(name string, v pcommon.Value) bool {
		if k := table[name]; k != nil && (k.class != 0 || k.excerpt != nil) {
			return true
		}
		if !isShort(name) || !isScalar(v) || hasIdentityPrefix(name) {
			return true
		}
		kept++
		return kept > maxResourceAttributes
	})
	// A new resource has no entity references, which hold free text and have no stable API.
	bare := pcommon.NewResource()
	resource.Attributes().MoveTo(bare.Attributes())
	bare.MoveTo(resource)
}

func isScalar(v pcommon.Value) bool {
	switch v.Type() {
	case pcommon.ValueTypeStr, pcommon.ValueTypeInt, pcommon.ValueTypeDouble, pcommon.ValueTypeBool:
		return isShort(v.Str())
	}
	return false
}

// log redacts a record, and reports whether it stays.
func (r Redactor) log(record plog.LogRecord) bool {
	f, used := usedLog(record)
	if r.DropUnused && !used {
		return false
	}
	if f.inBody {
		f = liftHook(record, f)
	}
	r.attributes(&f)
	if isSet(record.Body()) {
		record.Body().SetStr("")
	}
	if name := ValidID(record.EventName()); !strings.HasPrefix(name, eventPrefix) {
		record.SetEventName("")
	}
	if !slices.Contains(severities, record.SeverityText()) {
		record.SetSeverityText("")
	}
	return true
}

// liftHook moves a hook's payload from a record's body to its attributes. Of
// those, readers see only the stamps, and a launch if the payload has none.
func liftHook(record plog.LogRecord, payload fields) fields {
	launched := payload.has(keyTraceparent) || payload.has(keyTraceSeed)
	attributes := record.Attributes()
	attributes.RemoveIf(func(name string, _ pcommon.Value) bool {
		if stamp.IsKey(name) {
			return false
		}
		isOfLaunch := name == KeyTraceparent || name == KeyTraceSeed
		return launched || !isOfLaunch
	})
	for name, v := range payload.attributes.All() {
		k := table[name]
		if k == nil || stamp.IsKey(name) {
			continue
		}
		if k.blanked || k.accepts(v) {
			v.MoveTo(attributes.PutEmpty(name))
		}
	}
	payload.attributes = attributes
	return payload
}

// span redacts a span, and reports whether it stays.
func (r Redactor) span(span ptrace.Span) bool {
	f, isCodex := spanFields(span)
	if r.DropUnused && (!isCodex || !f.isUsedSpan(span)) {
		return false
	}
	if !isCodex || !isShort(span.Name()) {
		span.SetName(unnamedSpan)
	}
	r.attributes(&f)
	span.Status().SetMessage("")
	span.TraceState().FromRaw(string(r.TraceStateKeys.of(span)))
	if span.Links().Len() > 0 {
		spawn := stamp.ReadLink(span)
		span.Links().RemoveIf(func(ptrace.SpanLink) bool { return true })
		if !spawn.IsZero() {
			stamp.Link(span, spawn)
		}
	}
	span.Events().RemoveIf(func(event ptrace.SpanEvent) bool {
		f := eventFields(span, event)
		if r.DropUnused && !f.isEvent() {
			return true
		}
		// An event's own name is a source location, or the text of a log line.
		event.SetName(unnamedEvent)
		if f.isEvent() {
			event.SetName(f.event)
		}
		r.attributes(&f)
		return false
	})
	return true
}

func (r Redactor) keeps(k *key) bool { return k.class&^r.Keep == 0 }

func (r Redactor) attributes(f *fields) {
	// An excerpt depends on other attributes, so it is made once they have stopped moving.
	var toCut []*key
	f.attributes.RemoveIf(func(name string, v pcommon.Value) bool {
		k := table[name]
		switch {
		case k == nil || !isSet(v):
			return true
		case k.class == Content && r.keeps(k):
			v.SetStr(v.AsString())
			return false
		case k.excerpt != nil && k.accepts(v):
			if !slices.Contains(toCut, k) {
				toCut = append(toCut, k)
			}
			return false
		case k.accepts(v):
			return !r.keeps(k)
		case k.blanked:
			v.SetStr("")
			return false
		}
		return true
	})
	for _, k := range toCut {
		excerpt := f.excerpt(excerptKey{k})
		if k == keyDirectory.key && r.Projects != nil {
			excerpt = cmp.Or(ValidID(string(r.Projects.Of(f.directory()))), excerpt)
		}
		f.attributes.RemoveIf(func(name string, _ pcommon.Value) bool { return name == k.name })
		if to := k.excerptIn; excerpt != "" && (to == k || r.keeps(to)) {
			f.attributes.PutStr(to.name, strings.Clone(excerpt)) // a copy, which lets go of the rest
		}
	}
}

func hasIdentityPrefix(name string) bool {
	return slices.ContainsFunc(identityPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
