package search

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// matchOf returns what a query matches in a text, or "". A line that has a match must never be passed over.
func matchOf(t *testing.T, query Query, text string) string {
	t.Helper()
	excerpt, _, found := query.match(text)
	line, err := json.Marshal(text)
	require.NoError(t, err)
	assert.True(t, !found || query.mayMatch(string(line)), "the line with %q is passed over", text)
	return excerpt.Match
}

func TestAPhraseMatches(t *testing.T) {
	for _, test := range []struct{ name, phrase, text, want string }{
		{"in any case", "GIT push", "then Git Push it", "Git Push"},
		{"within a word", "check", "the checkout", "check"},
		{"only in its order", "push git", "git push", ""},
		{"across lines", "first second", "first\n\t second", "first second"},
		{"with a line end of its own", "first\nsecond", "first\nsecond", "first second"},
		{"with quotes", `Println("hi")`, `fmt.Println("hi")`, `Println("hi")`},
		{"with other quotes", `don't say "no"`, "Don’t say “no”", "Don’t say “no"},
		{"in quotes that the text lacks", `"flaky test"`, "a flaky test", "flaky test"},
		{"with punctuation that the text lacks", "is it flaky?", "is it flaky", "is it flaky"},
		{"past punctuation and Markdown", "run make test now", "Run `make test`, **now**", "Run `make test`, **now"},
		{"with backslashes", `C:\new\table`, `open C:\new\table.txt`, `C:\new\table`},
		{"with what JSON may escape", "a < b && c/d", "if a < b && c/d", "a < b && c/d"},
		{"with no wildcard", "a.*b", "a and b", ""},
		{"not with another operator", "a != b", "a == b", ""},
		{"if it is only punctuation", "?!", "what?!", "?!"},
		{"if it is only a quote", `"`, `say "no"`, `"`},
		{"with accents in any case", "größe ÄNDERN", "Größe ändern", "Größe ändern"},
		{"with an accent that is spelled apart", "café", "cafe\u0301", "café"},
		{"in Greek", "ΟΔΟΣ", "η οδος", "οδος"},
		{"in Japanese", "テスト", "このテストを直して", "テスト"},
		{"after a letter whose lower case is longer", "test", "ȺȺȺ İ test", "test"},
		{"after bytes that are no text", "test", "\xff\xfe test", "test"},
		{"not in a UUID", "cafe", "019d6d29-cafe-7fe3-adc9-8c3e4d9d5603", ""},
		{"not in a hash", "add", "git show 3add9f1", ""},
		{"not in a call's ID", "fix", "call_Qw3rFixZx81mNbVcXz09LkJh", ""},
		{"after an ID", "add", "3add9f1 Add it", "Add"},
		{"in a word of hex letters", "face", "defaced", "face"},
		{"in an ID if it is long", "019d6d29", "019d6d29-cafe-7fe3-adc9-8c3e4d9d5603", "019d6d29"},
	} {
		query, err := Phrase(test.phrase)
		require.NoError(t, err, test.name)
		assert.Equal(t, test.want, matchOf(t, query, test.text), test.name)
	}
}

func TestWordsMatchInAnyOrderUnlessQuoted(t *testing.T) {
	const text = "Fix the flaky test in the checkout"
	for words, want := range map[string]string{
		"checkout flaky":        "checkout",
		"flaky test":            "flaky test",
		`checkout "flaky test"`: "flaky test",
		`"checkout flaky"`:      "",
		`"checkout flaky`:       "checkout",
		"checkout cart":         "",
	} {
		query, err := Words(words)
		require.NoError(t, err)
		assert.Equal(t, want, matchOf(t, query, text), words)
	}
}

func TestATextThatIsEmptyOrTooLongIsRefused(t *testing.T) {
	_, err := Phrase(" \n")
	require.ErrorContains(t, err, "no text")
	_, err = Words(strings.Repeat("a", MaxTextBytes+1))
	require.ErrorContains(t, err, "more than 4096 bytes")
}

func TestAnyPieceOfATextFindsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("gHzZ \n\"'`\\.,*?([<&/éÉßЖж語😀\u2028")
	for range 2000 {
		letters := make([]rune, 1+random.IntN(200))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		from := random.IntN(len(letters))
		piece := string(letters[from:min(len(letters), from+1+random.IntN(12))])
		if strings.TrimSpace(piece) == "" {
			continue
		}
		for _, parse := range []func(string) (Query, error){Phrase, Words} {
			query, err := parse(piece)
			require.NoError(t, err)
			require.NotEmpty(t, matchOf(t, query, string(letters)), "%q in %q", piece, string(letters))
			excerpt, _, _ := query.match(string(letters))
			require.True(t, utf8.ValidString(excerpt.Before) && utf8.ValidString(excerpt.Match) && utf8.ValidString(excerpt.After))
		}
	}
}
