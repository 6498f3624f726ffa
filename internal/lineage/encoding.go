package lineage

import (
	"encoding/hex"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// AppendFacts appends the stored form of facts: for each, its kind and its
// evidence as one byte each, then Agent, Other, Call, Path, Span.Trace, Span.ID
// and Above, each after its length as a varint. A missing ID has length 0.
func AppendFacts(b []byte, facts []Fact) []byte {
	for _, f := range facts {
		b = append(b, byte(f.Kind), byte(f.Evidence))
		for _, text := range [...]string{string(f.Agent), string(f.Other), string(f.Call), f.Path} {
			b = protowire.AppendString(b, text)
		}
		for _, id := range [...][]byte{f.Span.Trace[:], f.Span.ID[:], f.Above[:]} {
			b = protowire.AppendBytes(b, unlessZero(id))
		}
	}
	return b
}

// ParseFacts is the inverse of AppendFacts, and appends to facts.
func ParseFacts(facts []Fact, b []byte) ([]Fact, error) {
	for len(b) > 0 {
		f, rest, err := parseFact(b)
		if err != nil {
			return nil, err
		}
		facts = append(facts, f)
		b = rest
	}
	return facts, nil
}

// parseFact returns the first fact in b, and what follows it.
func parseFact(b []byte) (f Fact, rest []byte, err error) {
	if len(b) < 2 || b[0] == 0 || Kind(b[0]) > lastKind {
		return Fact{}, nil, errors.New("unknown kind of fact")
	}
	f.Kind = Kind(b[0])
	f.Evidence = Evidence(b[1])
	rest = b[2:]

	var fields [7][]byte
	for i := range fields {
		field, size := protowire.ConsumeBytes(rest)
		if size < 0 {
			return Fact{}, nil, protowire.ParseError(size)
		}
		fields[i] = field
		rest = rest[size:]
	}
	f.Agent = AgentID(fields[0])
	f.Other = AgentID(fields[1])
	f.Call = CallID(fields[2])
	f.Path = string(fields[3])
	traceErr := fill(f.Span.Trace[:], fields[4])
	spanErr := fill(f.Span.ID[:], fields[5])
	aboveErr := fill(f.Above[:], fields[6])
	return f, rest, errors.Join(traceErr, spanErr, aboveErr)
}

func unlessZero(id []byte) []byte {
	for _, b := range id {
		if b != 0 {
			return id
		}
	}
	return nil
}

// fill copies a stored ID, which is empty if the ID is missing.
func fill(id, from []byte) error {
	if len(from) != 0 && len(from) != len(id) {
		return fmt.Errorf("an ID has %d bytes, not %d", len(from), len(id))
	}
	copy(id, from)
	return nil
}

func fillFromHex(id, text []byte) error {
	from, err := hex.AppendDecode(nil, text)
	return errors.Join(err, fill(id, from))
}

// MarshalText gives the ID in hexadecimal.
func (id TraceID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *TraceID) UnmarshalText(text []byte) error { return fillFromHex(id[:], text) }

// MarshalText gives the ID in hexadecimal.
func (id SpanID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *SpanID) UnmarshalText(text []byte) error { return fillFromHex(id[:], text) }
