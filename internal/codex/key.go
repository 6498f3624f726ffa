package codex

import "go.opentelemetry.io/collector/pdata/pcommon"

// Class is a set of the kinds of attribute that redaction keeps only on request.
type Class uint8

// The classes. An attribute with none is always kept.
const (
	// Content is prompts, answers, and tools' arguments and output.
	Content Class = 1 << iota
	// User is the login's e-mail address.
	User
	// Project is the last element of the working directory.
	Project
)

// key is a line of the table in keys.go.
type key struct {
	name string
	// accepts reports whether a value has the expected type and size. Readers
	// do not see any other value, and redaction removes it.
	accepts func(pcommon.Value) bool
	class   Class
	// blanked leaves "" in place of a value that is not accepted.
	blanked bool
	// excerpt cuts a text down to the part that readers parse, which is no
	// content. Readers parse nothing else, and redaction keeps nothing else. The
	// excerpt of an excerpt must be the same. The fields come by value, which
	// keeps every record's off the heap.
	excerpt func(f fields, text string) string
	// excerptIn is where redaction puts the excerpt.
	excerptIn *key
}

func (k *key) line() *key { return k }

// The types of key. Each has its own way to be read, in fields.go.
type (
	idKey      struct{ *key }
	countKey   struct{ *key }
	amountKey  struct{ *key }
	flagKey    struct{ *key }
	excerptKey struct{ *key }
	contentKey struct{ *key }
	// toolTextKey is content that has an excerpt.
	toolTextKey struct {
		content contentKey
		excerpt excerptKey
	}
	anyKey interface{ line() *key }
)

// table has every key by its name.
var table = map[string]*key{}

func declare(name string, accepts func(pcommon.Value) bool, class Class) *key {
	table[name] = &key{name: name, accepts: accepts, class: class}
	return table[name]
}

func declareID(name string) idKey           { return idKey{declare(name, isID, 0)} }
func declareCount(name string) countKey     { return countKey{declare(name, isCount, 0)} }
func declareAmount(name string) amountKey   { return amountKey{declare(name, isAmount, 0)} }
func declareFlag(name string) flagKey       { return flagKey{declare(name, isFlag, 0)} }
func declareContent(name string) contentKey { return contentKey{declare(name, isSet, Content)} }

func declareIDs(names []string) (keys []idKey) {
	for _, name := range names {
		keys = append(keys, declareID(name))
	}
	return keys
}

// declareEmitter is for the IDs that say whose a record is. If an unusable one
// vanished, the record would fall back on the next ID, which may be another agent's.
func declareEmitter(name string) idKey {
	k := declareID(name)
	k.blanked = true
	return k
}

func declareExcerpt(name string, excerpt func(fields, string) string) excerptKey {
	k := declare(name, isText, 0)
	k.excerpt = excerpt
	k.excerptIn = k
	return excerptKey{k}
}

// into has redaction put the excerpt under another key, whose class then applies.
func (k excerptKey) into(other idKey) excerptKey {
	k.excerptIn = other.key
	return k
}

func (k contentKey) withExcerpt(excerpt func(fields, string) string) toolTextKey {
	k.excerpt = excerpt
	k.excerptIn = k.key
	return toolTextKey{k, excerptKey(k)}
}
