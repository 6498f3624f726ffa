package agentspan

import "slices"

func each[T any](items []T, do func(T)) {
	for _, item := range items {
		do(item)
	}
}

// latest returns the last n items, and lets go of the memory of the others.
func latest[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	return slices.Clone(items[len(items)-n:])
}

func without[T comparable](items []T, item T) []T {
	// The item is most often one of the last.
	for i, other := range slices.Backward(items) {
		if other == item {
			return slices.Delete(items, i, i+1)
		}
	}
	return items
}

func mapped[From, To any](items []From, convert func(From) To) (converted []To) {
	converted = slices.Grow(converted, len(items))
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
