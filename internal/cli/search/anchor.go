package search

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file tells which lines of JSON may have a match. To decode and fold each would take far longer than all the rest.

// anchor is something that a line with a match has.
type anchor interface {
	isIn(line string) bool
}

// maxRuns is how many of a phrase's runs are looked for.
const maxRuns = 4

var neverEscaped = regexp.MustCompile(`[a-z0-9]+`)

// anchorsOf returns those of a folded phrase, first the ones that the fewest lines are likely to have.
func anchorsOf(phrase string) (anchors []anchor) {
	isSpelled := func(r rune) bool { return r >= utf8.RuneSelf && !strings.ContainsRune(quotes+stops, r) }
	if at := strings.IndexFunc(phrase, isSpelled); at >= 0 {
		first, _ := utf8.DecodeRuneInString(phrase[at:])
		anchors = append(anchors, newCharacter(first))
	}
	runs := neverEscaped.FindAllString(phrase, -1)
	slices.SortStableFunc(runs, func(a, b string) int { return len(b) - len(a) })
	for _, text := range runs[:min(len(runs), maxRuns)] {
		anchors = append(anchors, newRun(text))
	}
	return anchors
}

// run is some ASCII letters and digits in lower case, which JSON writes as they are.
// Only its rarest is looked for, in both cases, which the processor does many bytes at a time.
type run struct {
	text string
	// rarest is an index into text.
	rarest int
}

// byFrequency lists the characters of source code and prose, the most common first.
const byFrequency = "etnrsaoilcdpu0mfh1g2b34v56w87y9kxjqz"

func newRun(text string) run {
	r := run{text: text}
	for i := range len(text) {
		if strings.IndexByte(byFrequency, text[i]) > strings.IndexByte(byFrequency, text[r.rarest]) {
			r.rarest = i
		}
	}
	return r
}

func (r run) isIn(line string) bool {
	lower := r.text[r.rarest]
	isLetter := lower >= 'a'
	return r.isAround(lower, line) || (isLetter && r.isAround(lower-'a'+'A', line))
}

// isAround tries each place where the line has a byte, as the run's rarest.
func (r run) isAround(rarest byte, line string) bool {
	for start := 0; start+len(r.text) <= len(line); start++ {
		skipped := strings.IndexByte(line[start+r.rarest:], rarest)
		start += skipped
		if skipped < 0 || start+len(r.text) > len(line) {
			return false
		}
		if strings.EqualFold(line[start:start+len(r.text)], r.text) {
			return true
		}
	}
	return false
}

// character has the ways in which a line can have one beyond ASCII: in any case, with its accent apart, and escaped.
type character []string

func newCharacter(r rune) (spellings character) {
	for variant := unicode.SimpleFold(r); ; variant = unicode.SimpleFold(variant) {
		accent, _ := utf8.DecodeLastRuneInString(norm.NFD.String(string(variant)))
		for _, each := range []rune{variant, accent} {
			unit := utf16.AppendRune(nil, each)[0]
			spellings = append(spellings, string(each), fmt.Sprintf(`\u%04x`, unit), fmt.Sprintf(`\u%04X`, unit))
		}
		if variant == r {
			slices.Sort(spellings)
			return slices.Compact(spellings)
		}
	}
}

func (c character) isIn(line string) bool {
	return slices.ContainsFunc(c, func(spelling string) bool { return strings.Contains(line, spelling) })
}
