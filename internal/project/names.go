package project

import (
	"cmp"
	"slices"
	"strings"
)

// elements takes both separators, as Codex may have run on another system.
func (k Key) elements() []string {
	return strings.FieldsFunc(string(k), func(r rune) bool { return r == '/' || r == '\\' })
}

// tail returns the last n elements.
func (k Key) tail(n int) string {
	elements := k.elements()
	return strings.Join(elements[max(0, len(elements)-n):], "/")
}

// Base is the project's name where no other has the same.
func (k Key) Base() string { return k.tail(1) }

// Matches reports whether a user means this project by a path, or by the end of one in any case.
func (k Key) Matches(wanted Key) bool {
	switch {
	case !wanted.IsPath():
		shared := min(len(k.elements()), len(wanted.elements()))
		return shared > 0 && strings.EqualFold(k.tail(shared), wanted.tail(shared))
	case k.IsPath():
		return k == wanted
	}
	return strings.EqualFold(k.Base(), wanted.Base())
}

// Names has what each project is called.
type Names map[Key]string

// Name calls each project by its last element, and by as many more as tell it
// from the others. A key that is no path counts as the one path that ends like it.
func Name(keys []Key) Names {
	alike := map[string][]Key{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		alike[key.Base()] = append(alike[key.Base()], key)
	}
	names := Names{}
	for base, group := range alike {
		paths := slices.DeleteFunc(slices.Clone(group), func(k Key) bool { return !k.IsPath() })
		owned := slices.DeleteFunc(slices.Clone(group), func(k Key) bool { return k.IsPath() || len(k.elements()) < 2 })
		for _, key := range group {
			if names[key] = base; len(paths) > 1 || len(owned) > 1 {
				names[key] = key.among(paths)
			}
		}
	}
	return names
}

func (k Key) among(paths []Key) string {
	n := 2
	for n < len(k.elements()) && slices.ContainsFunc(paths, func(other Key) bool { return other != k && other.tail(n) == k.tail(n) }) {
		n++
	}
	return k.tail(n)
}

// Of also names a project that was not among the keys.
func (n Names) Of(key Key) string { return cmp.Or(n[key], key.Base()) }
