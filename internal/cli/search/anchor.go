package search

import (
	"regexp"
	"strings"
)

// anchor is a run of ASCII letters and digits in lower case. The empty one is in every line.
//
// To fold each line would take longer than all the rest. So only one of the
// anchor's letters is looked for, in both cases, which the processor does many bytes at a time.
type anchor struct {
	text string
	// rarest is the index of the character that is looked for.
	rarest int
}

var neverEscaped = regexp.MustCompile(`[a-z0-9]+`)

// byFrequency lists the characters of source code and prose, the most common first.
const byFrequency = "etnrsaoilcdpu0mfh1g2b34v56w87y9kxjqz"

// newAnchor takes the longest run in a folded phrase.
func newAnchor(phrase string) (a anchor) {
	for _, run := range neverEscaped.FindAllString(phrase, -1) {
		if len(run) > len(a.text) {
			a.text = run
		}
	}
	for i := range len(a.text) {
		if strings.IndexByte(byFrequency, a.text[i]) > strings.IndexByte(byFrequency, a.text[a.rarest]) {
			a.rarest = i
		}
	}
	return a
}

func (a anchor) isIn(line string) bool {
	if a.text == "" {
		return true
	}
	lower := a.text[a.rarest]
	isLetter := lower >= 'a'
	return a.isAround(lower, line) || (isLetter && a.isAround(lower-'a'+'A', line))
}

// isAround tries each place where the line has a character, as the anchor's rarest.
func (a anchor) isAround(character byte, line string) bool {
	for start := 0; start+len(a.text) <= len(line); start++ {
		skipped := strings.IndexByte(line[start+a.rarest:], character)
		start += skipped
		if skipped < 0 || start+len(a.text) > len(line) {
			return false
		}
		if strings.EqualFold(line[start:start+len(a.text)], a.text) {
			return true
		}
	}
	return false
}
