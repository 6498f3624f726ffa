package filestorageextension

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
)

func isRead(op *storage.Operation) bool   { return op.Type == storage.Get }
func isSet(op *storage.Operation) bool    { return op.Type == storage.Set }
func isDelete(op *storage.Operation) bool { return op.Type == storage.Delete }

// changes has the latest value of each key that was written. The value is nil after a deletion.
type changes map[string][]byte

// operations returns the changes as a database takes them, sorted by key.
func (c changes) operations() []*storage.Operation {
	ops := make([]*storage.Operation, 0, len(c))
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if c[key] == nil {
			ops = append(ops, storage.DeleteOperation(key))
		} else {
			ops = append(ops, storage.SetOperation(key, c[key]))
		}
	}
	return ops
}

// deletions returns those of the operations that delete.
func (c changes) deletions() []*storage.Operation {
	return slices.DeleteFunc(c.operations(), isSet)
}

// valueBytes is the size of all the values.
func (c changes) valueBytes() (sum int) {
	for _, value := range c {
		sum += len(value)
	}
	return sum
}
