//go:build e2e && !linux

package e2e

// isolate does nothing: only Linux has network namespaces.
func isolate() (code int, ranElsewhere bool) { return 0, false }
