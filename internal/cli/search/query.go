package search

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// MaxTextBytes is the length of the longest text that can be searched for.
	MaxTextBytes = 4096
	// MinIDLength is the length from which a word is also found inside an ID. It is that of a commit's short hash.
	MinIDLength = 7
)

// Quotes, and the punctuation that ends a word, need not be the same in a query and in a transcript.
const (
	quotes   = "\"'`“”„‘’«»"
	stops    = ".,;:!?…"
	anyQuote = "[" + quotes + "]*"
	// wordBreak is what may stand between two words of a phrase. Markdown's emphasis may too.
	wordBreak = "[*" + quotes + stops + `]*[\s\p{Z}]+[*` + quotes + "]*"
)

// Query is what is searched for, in any case. A passage matches if it has each of the terms.
type Query struct {
	terms []term
	// whole is all the terms in a row.
	whole term
}

// Phrase returns the query for words that follow each other.
func Phrase(text string) (Query, error) {
	if err := check(text); err != nil {
		return Query{}, err
	}
	whole := newTerm(text)
	return Query{terms: []term{whole}, whole: whole}, nil
}

// Words returns the query for words in any order. Those between double quotes must follow each other.
func Words(text string) (Query, error) {
	query, err := Phrase(text)
	if err != nil {
		return Query{}, err
	}
	query.terms = nil
	for _, words := range wordOrQuoted.FindAllString(text, -1) {
		query.terms = append(query.terms, newTerm(words))
	}
	return query, nil
}

var wordOrQuoted = regexp.MustCompile(`["“][^"”]*[^"”\s][^"”]*["”]|[^\s\p{Z}]+`)

func check(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("there is no text to search for")
	case len(text) > MaxTextBytes:
		return fmt.Errorf("the text to search for has more than %d bytes", MaxTextBytes)
	}
	return nil
}

// term is one or more words in a row. It is matched against folded text.
type term struct {
	pattern *regexp.Regexp
	anchors []anchor
	// isShort means that it could be part of an ID by chance.
	isShort bool
}

func newTerm(text string) term {
	words := strings.Fields(fold(normalise(text)))
	patterns := make([]string, len(words))
	for i, word := range words {
		words[i] = bare(word)
		patterns[i] = wordPattern(words[i])
	}
	phrase := strings.Join(words, " ")
	return term{
		pattern: regexp.MustCompile(strings.Join(patterns, wordBreak)),
		anchors: anchorsOf(phrase),
		isShort: len(phrase) < MinIDLength,
	}
}

// bare takes the quotes and the stops off a word, unless it is nothing else.
func bare(word string) string {
	stripped := strings.TrimLeft(strings.TrimRight(word, quotes+stops), quotes)
	if stripped == "" {
		return word
	}
	return stripped
}

// wordPattern lets a quote within a word stand for any other, or for none.
func wordPattern(word string) string {
	pieces := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(quotes, r) })
	if len(pieces) == 0 {
		return regexp.QuoteMeta(word)
	}
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	return strings.Join(pieces, anyQuote)
}

// normalise spells an accented letter in one way.
func normalise(text string) string { return norm.NFC.String(strings.ToValidUTF8(text, "\uFFFD")) }

// fold returns valid text in lower case. Every character keeps its length, so a match has the same place in both.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(unicode.ToUpper(r)); utf8.RuneLen(lower) == utf8.RuneLen(r) {
			return lower
		}
		return r
	}, text)
}

// span is where a match is in a text.
type span struct{ from, to int }

// find returns the first match in a folded text.
func (t term) find(folded string) (span, bool) {
	for offset := 0; ; {
		at := t.pattern.FindStringIndex(folded[offset:])
		if at == nil {
			return span{}, false
		}
		match := span{offset + at[0], offset + at[1]}
		if !t.isShort || !isInsideID(folded, match) {
			return match, true
		}
		offset = match.to
	}
}

// identifier matches a UUID, a hash, or a random name such as that of a call. It has to have a digit too.
var identifier = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{7,}\b|[0-9a-z]{20,}`)

// idReach is how far to each side of a match an ID is looked for.
const idReach = 64

const digits = "0123456789"

func isOfID(b byte) bool { return b == '-' || ('0' <= b && b <= '9') || ('a' <= b && b <= 'z') }

func isInsideID(folded string, match span) bool {
	from := match.from
	to := match.to
	for from > max(0, match.from-idReach) && isOfID(folded[from-1]) {
		from--
	}
	for to < min(len(folded), match.to+idReach) && isOfID(folded[to]) {
		to++
	}
	around := folded[from:to]
	if !strings.ContainsAny(around, digits) {
		return false
	}
	return slices.ContainsFunc(identifier.FindAllStringIndex(around, -1), func(id []int) bool {
		coversMatch := from+id[0] <= match.from && match.to <= from+id[1]
		return coversMatch && strings.ContainsAny(around[id[0]:id[1]], digits)
	})
}

// match returns the excerpt of a passage that has all the terms, and whether they are in a row.
func (q Query) match(text string) (excerpt Excerpt, isWhole, found bool) {
	text = normalise(text)
	folded := fold(text)
	if at, ok := q.whole.find(folded); ok {
		return newExcerpt(text, at), true, true
	}
	var longest span
	for _, each := range q.terms {
		at, ok := each.find(folded)
		if !ok {
			return Excerpt{}, false, false
		}
		if at.to-at.from > longest.to-longest.from {
			longest = at
		}
	}
	return newExcerpt(text, longest), false, true
}

// mayMatch is false for most lines of JSON that have no match, and for none that has one.
func (q Query) mayMatch(line string) bool {
	for _, each := range q.terms {
		for _, needed := range each.anchors {
			if !needed.isIn(line) {
				return false
			}
		}
	}
	return true
}
