// Package migrations has the SQL that brings a history of an earlier release to today's version.
//
// Nothing here is needed to understand today's tables, which are all in ../schema.sql.
// A new file is made from that text, and never passes through these steps.
//
// To change the tables, edit ../schema.sql, add a step here that makes the same change, and add a
// sample of the new version to ../testdata. A test holds that both ways end in the same tables.
// A step that has been released never changes.
package migrations

import _ "embed" // for the steps

var (
	//go:embed to_version2.sql
	toVersion2 string
	//go:embed to_version3.sql
	toVersion3 string
	//go:embed to_version4.sql
	toVersion4 string
)

// steps begins with the step that leaves version 1.
var steps = [...]string{toVersion2, toVersion3, toVersion4}

// Latest is today's version of the history. A file keeps its version in SQLite's user_version.
const Latest = 1 + len(steps)

// From returns the scripts that bring a file to the latest version, in order. The version must be from 1 to Latest.
func From(version int) []string { return steps[version-1:] }
