package project

import (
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

func (k Key) isBare() bool { return !k.IsPath() && len(k.elements()) < 2 }

// Meant returns those of the known projects that a user means by a path, or by the end of one in any case.
// Of "acme/api" and a bare "api", whose owner is unknown, only the first is meant by "acme/api".
func Meant(wanted Key, known []Key) []Key {
	var inFull, inPart []Key
	for _, key := range known {
		switch {
		case !key.agreesWith(wanted):
		case len(key.elements()) >= len(wanted.elements()):
			inFull = append(inFull, key)
		default:
			inPart = append(inPart, key)
		}
	}
	if len(inFull) > 0 {
		return inFull
	}
	return inPart
}

// agreesWith compares the elements that both keys have. A whole path agrees only with itself and its bare name.
func (k Key) agreesWith(wanted Key) bool {
	if wanted.IsPath() && !k.isBare() {
		return k == wanted
	}
	shared := min(len(k.elements()), len(wanted.elements()))
	return shared > 0 && strings.EqualFold(k.tail(shared), wanted.tail(shared))
}

// Catalog has the keys that are known, each with the "owner/name" of its remote, or with none.
type Catalog map[Key]Key

// Add keeps a remote that is already known.
func (c Catalog) Add(key, remote Key) { c[key] = max(c[key], remote) }

// Project is what one or more keys stand for.
type Project struct {
	Key  Key
	Name string
}

// Resolve joins the keys that stand for one project. It calls each by its
// last element, and by as many more as tell it from the others.
func (c Catalog) Resolve() map[Key]Project {
	current := Catalog{}
	moved := map[Key]Key{}
	for key, remote := range c {
		moved[key] = key.current()
		current.Add(moved[key], remote)
	}
	named := current.name()
	projects := make(map[Key]Project, len(c))
	for key, to := range moved {
		projects[key] = named[to]
	}
	return projects
}

// name joins and names keys by their text and their remotes alone.
func (c Catalog) name() map[Key]Project {
	clones := map[Key][]Key{}
	alike := map[string][]Key{}
	joined := map[Key]Key{}
	for key, remote := range c {
		if remote != "" {
			clones[remote] = append(clones[remote], key)
		}
	}
	for key := range c {
		if len(clones[key]) == 1 {
			joined[key] = clones[key][0]
		} else {
			alike[key.Base()] = append(alike[key.Base()], key)
		}
	}
	projects := map[Key]Project{}
	for base, group := range alike {
		if only, isOne := c.asOne(group); isOne {
			for _, key := range group {
				projects[key] = Project{only, base}
			}
			continue
		}
		for _, key := range group {
			projects[key] = Project{key, key.among(group)}
		}
	}
	for key, clone := range joined {
		projects[key] = projects[clone]
	}
	return projects
}

// asOne takes keys with one base for one project, unless two are paths or two have remotes.
func (c Catalog) asOne(group []Key) (only Key, isOne bool) {
	var paths, remotes int
	for _, key := range group {
		if key.IsPath() || (paths == 0 && len(key) > len(only)) {
			only = key
		}
		if key.IsPath() {
			paths++
		}
		if c[key] != "" || (!key.IsPath() && !key.isBare()) {
			remotes++
		}
	}
	return only, paths <= 1 && remotes <= 1
}

func (k Key) among(group []Key) string {
	n := 2
	hasSameTail := func(other Key) bool { return other != k && other.IsPath() && other.tail(n) == k.tail(n) }
	for n < len(k.elements()) && slices.ContainsFunc(group, hasSameTail) {
		n++
	}
	return k.tail(n)
}
