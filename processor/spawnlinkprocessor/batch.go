package spawnlinkprocessor

import (
	"context"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// batch is logs or traces on their way to the next consumer.
type batch interface {
	// read adds every record's facts, and returns an item for each record that
	// is to be stamped, or for every record. The records stay in the batch.
	read(facts *codex.Facts, which selection) []*item
	// take moves the items' records out of the batch. Items are in read's order.
	take(items []*item)
	// copyOut gives the items copies of their records, and leaves the batch as it is.
	copyOut(items []*item)
	// add copies the items' records into the batch.
	add(items []*item)
	count() int
	mutable() bool
	send(ctx context.Context) error
	marshal() ([]byte, error)
}

type selection bool

const (
	toStamp     selection = false
	everyRecord selection = true
)

// record is a plog.LogRecord or a ptrace.Span.
type record interface {
	Attributes() pcommon.Map
}

// origin is the resource and the scope that some records came under.
type origin struct {
	resource                    pcommon.Resource
	scope                       pcommon.InstrumentationScope
	resourceSchema, scopeSchema string
	// version is the Codex release that the resource names.
	version string
	// owned is set once resource and scope are copies, which outlive the batch.
	owned bool
}

func (o *origin) own() {
	if o.owned {
		return
	}
	resource := pcommon.NewResource()
	scope := pcommon.NewInstrumentationScope()
	o.resource.CopyTo(resource)
	o.scope.CopyTo(scope)
	o.resource = resource
	o.scope = scope
	o.owned = true
}

// footprint estimates the memory of an owned origin.
func (o *origin) footprint() int64 {
	size := len(o.resourceSchema) + len(o.scopeSchema) + len(o.scope.Name()) + len(o.scope.Version())
	for _, attributes := range [...]pcommon.Map{o.resource.Attributes(), o.scope.Attributes()} {
		for key, value := range attributes.All() {
			size += len(key) + len(value.AsString()) + attributeOverhead
		}
	}
	return int64(size)
}

// What logs and traces have in common in pdata.
type (
	slice[T any] interface {
		Len() int
		At(int) T
		AppendEmpty() T
		RemoveIf(func(T) bool)
	}
	schemaHolder interface {
		SchemaUrl() string
		SetSchemaUrl(string)
	}
	resourceGroup interface {
		schemaHolder
		Resource() pcommon.Resource
	}
	scopeGroup interface {
		schemaHolder
		Scope() pcommon.InstrumentationScope
	}
	movable[T any] interface {
		record
		CopyTo(T)
		MoveTo(T)
	}
)

// nested is a batch in OTLP's three levels: resources, scopes and records.
type nested[R resourceGroup, S scopeGroup, T movable[T]] struct {
	resources  slice[R]
	scopes     func(R) slice[S]
	records    func(S) slice[T]
	newRecord  func() T
	readRecord func(*codex.Facts, T) codex.Subject
	readOnly   func() bool
	sendAll    func(context.Context) error
	marshalAll func() ([]byte, error)
}

func (n *nested[R, S, T]) send(ctx context.Context) error { return n.sendAll(ctx) }

func (n *nested[R, S, T]) mutable() bool { return !n.readOnly() }

func (n *nested[R, S, T]) marshal() ([]byte, error) { return n.marshalAll() }

func (n *nested[R, S, T]) eachScope(visit func(R, S)) {
	for i := range n.resources.Len() {
		resource := n.resources.At(i)
		scopes := n.scopes(resource)
		for j := range scopes.Len() {
			visit(resource, scopes.At(j))
		}
	}
}

func (n *nested[R, S, T]) count() (total int) {
	n.eachScope(func(_ R, scope S) { total += n.records(scope).Len() })
	return total
}

func (n *nested[R, S, T]) read(facts *codex.Facts, which selection) (items []*item) {
	position := 0
	n.eachScope(func(resource R, scope S) {
		var from *origin
		_, stamped := resource.Resource().Attributes().Get(stamp.KeyScope)
		if stamped {
			facts.ReadStamps(resource.Resource().Attributes())
		}
		records := n.records(scope)
		for i := range records.Len() {
			subject := n.readRecord(facts, records.At(i))
			if stamped || subject.Stamped {
				subject = codex.Subject{}
			}
			if subject.Agent == "" && which == toStamp {
				continue
			}
			if from == nil {
				from = &origin{
					resource:       resource.Resource(),
					resourceSchema: resource.SchemaUrl(),
					version:        codex.Version(resource.Resource()),
					scope:          scope.Scope(),
					scopeSchema:    scope.SchemaUrl(),
				}
			}
			items = append(items, &item{record: records.At(i), origin: from, position: position + i, subject: subject})
		}
		position += records.Len()
	})
	return items
}

func (n *nested[R, S, T]) take(items []*item) {
	if len(items) == 0 {
		return
	}
	position := -1
	moveOut := func(r T) bool {
		position++
		if len(items) == 0 || items[0].position != position {
			return false
		}
		own := n.newRecord()
		r.MoveTo(own)
		items[0].record = own
		items[0].origin.own()
		items = items[1:]
		return true
	}
	n.resources.RemoveIf(func(resource R) bool {
		return emptied(n.scopes(resource), func(scope S) bool {
			return emptied(n.records(scope), moveOut)
		})
	})
}

func (n *nested[R, S, T]) copyOut(items []*item) {
	for _, it := range items {
		own := n.newRecord()
		it.record.(T).CopyTo(own)
		it.record = own
		it.origin.own()
	}
}

// emptied removes elements, and reports whether the last one went.
func emptied[T any](s slice[T], remove func(T) bool) bool {
	if s.Len() == 0 {
		return false
	}
	s.RemoveIf(remove)
	return s.Len() == 0
}

func (n *nested[R, S, T]) add(items []*item) {
	type groupKey struct {
		origin *origin
		stamp  stamp.Emitter
	}
	groups := map[groupKey]slice[T]{}
	for _, it := range items {
		key := groupKey{origin: it.origin}
		if it.resourceStamp != nil {
			key.stamp = *it.resourceStamp
		}
		records, ok := groups[key]
		if !ok {
			records = n.addGroup(it)
			groups[key] = records
		}
		it.record.(T).CopyTo(records.AppendEmpty())
	}
}

func (n *nested[R, S, T]) addGroup(it *item) slice[T] {
	resource := n.resources.AppendEmpty()
	resource.SetSchemaUrl(it.origin.resourceSchema)
	it.origin.resource.CopyTo(resource.Resource())
	if it.resourceStamp != nil {
		it.resourceStamp.Write(resource.Resource().Attributes())
	}
	scope := n.scopes(resource).AppendEmpty()
	scope.SetSchemaUrl(it.origin.scopeSchema)
	it.origin.scope.CopyTo(scope.Scope())
	return n.records(scope)
}
