package requestlimitextension

import "google.golang.org/protobuf/encoding/protowire"

// message is a type of OTLP message, or opaque for bytes that are none.
type message uint8

const (
	opaque message = iota
	logsRequest
	resourceLogs
	scopeLogs
	logRecord
	tracesRequest
	resourceSpans
	scopeSpans
	span
	spanEvent
	spanLink
	spanStatus
	resource
	entityRef
	scope
	keyValue
	anyValue
	arrayValue
	keyValueList
)

// role is what a field means when records are skipped. Most have none, and stay as they are.
type role uint8

const (
	// group leads to records, and event is a part of one that has attributes of its own.
	group role = iota + 1
	record
	event
	attribute
	// name and spanContext bear on whether a record is used, and so does a body that is a map.
	name
	spanContext
	body
)

// field is a line of the schema. One that is not known can have any wire type.
type field struct {
	known, isList bool
	wire          protowire.Type
	holds         message
	// size is that of an ID that is not empty.
	size uint8
	role role
}

var (
	varint  = field{known: true, wire: protowire.VarintType}
	fixed32 = field{known: true, wire: protowire.Fixed32Type}
	fixed64 = field{known: true, wire: protowire.Fixed64Type}
	text    = one(opaque)
	traceID = field{known: true, wire: protowire.BytesType, size: 16}
	spanID  = field{known: true, wire: protowire.BytesType, size: 8}

	attributes = many(keyValue).as(attribute)
)

func one(m message) field { return field{known: true, wire: protowire.BytesType, holds: m} }
func many(m message) field {
	return field{known: true, wire: protowire.BytesType, holds: m, isList: true}
}

func (f field) as(r role) field {
	f.role = r
	return f
}

// schema tells a nested message from text, which the wire format does not, and has what the receiver's decoder insists on.
var schema = [...][17]field{
	logsRequest:  {1: many(resourceLogs).as(group)},
	resourceLogs: {1: one(resource), 2: many(scopeLogs).as(group), 3: text},
	scopeLogs:    {1: one(scope), 2: many(logRecord).as(record), 3: text},
	logRecord: {
		1: fixed64, 2: varint, 3: text, 5: one(anyValue).as(body), 6: attributes, 7: varint, 8: fixed32,
		9: traceID.as(spanContext), 10: spanID.as(spanContext), 11: fixed64, 12: text.as(name),
	},
	tracesRequest: {1: many(resourceSpans).as(group)},
	resourceSpans: {1: one(resource), 2: many(scopeSpans).as(group), 3: text},
	scopeSpans:    {1: one(scope), 2: many(span).as(record), 3: text},
	span: {
		1: traceID.as(spanContext), 2: spanID.as(spanContext), 3: text, 4: spanID,
		5: text.as(name), 6: varint, 7: fixed64, 8: fixed64,
		9: attributes, 10: varint, 11: many(spanEvent).as(event), 12: varint,
		13: many(spanLink), 14: varint, 15: one(spanStatus), 16: fixed32,
	},
	spanEvent:    {1: fixed64, 2: text.as(name), 3: attributes, 4: varint},
	spanLink:     {1: traceID, 2: spanID, 3: text, 4: many(keyValue), 5: varint, 6: fixed32},
	spanStatus:   {2: text, 3: varint},
	resource:     {1: many(keyValue), 2: varint, 3: many(entityRef)},
	entityRef:    {1: text, 2: text, 3: many(opaque), 4: many(opaque)},
	scope:        {1: text, 2: text, 3: many(keyValue), 4: varint},
	keyValue:     {1: text, 2: one(anyValue), 3: varint},
	anyValue:     {1: text, 2: varint, 3: varint, 4: fixed64, 5: one(arrayValue), 6: one(keyValueList), 7: text, 8: varint},
	arrayValue:   {1: many(anyValue)},
	keyValueList: {1: many(keyValue)},
}

// retiredScopes has left OTLP, but the receiver still decodes it in place of field 2.
const retiredScopes = 1000

func (m message) field(number protowire.Number) *field {
	switch {
	case int(number) < len(schema[m]):
		return &schema[m][number]
	case number == retiredScopes && (m == resourceLogs || m == resourceSpans):
		return &schema[m][2]
	}
	return &schema[opaque][0]
}
