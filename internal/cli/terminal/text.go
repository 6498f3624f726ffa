package terminal

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable spells out control characters, and those that reorder or hide
// text, as Go escapes. What it returns is one line.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		joined := ""
		if size > 1 {
			joined = joinedCharacter.FindString(text)
		}
		switch {
		case joined != "":
			out.WriteString(joined)
			size = len(joined)
		case unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		text = text[size:]
	}
	return out.String()
}

const (
	// emoji has the whole range that is set aside for them, so that one which is newer than Go's tables counts too.
	emoji = `[\p{So}\x{2194}\x{1F000}-\x{1FAFF}][\x{FE0F}\x{1F3FB}-\x{1F3FF}]?`
	// regionFlag is a flag such as Scotland's. Longer runs of these tags could hide a text.
	regionFlag = `\x{1F3F4}[\x{E0061}-\x{E007A}]{5}\x{E007F}`
	// joinedLetter is one of a script that is spelled with joiners.
	joinedLetter = `[\p{Arabic}\p{Devanagari}\p{Bengali}\p{Kannada}\p{Malayalam}\p{Sinhala}\p{Telugu}]\pM*[\x{200C}\x{200D}]`
)

// joinedCharacter matches what shows as one character although a part of it is invisible.
var joinedCharacter = regexp.MustCompile(`\A(?:` + regionFlag + `|` + emoji + `(?:\x{200D}` + emoji + `)*|` + joinedLetter + `)`)

var (
	// styling matches the codes that colour text, move the cursor, choose a character set, or set a title or a link.
	styling = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-9A-B]|[78=>DEM])|[\x0e\x0f]`)
	// overwritten matches what a progress bar or a spinner has drawn and then replaced.
	overwritten = regexp.MustCompile(`[^\n]*\r([^\r\n])|[^\n\x08]?\x08`)
)

// Unstyled removes the codes that a program wrote for a terminal. What it returns is not yet Printable.
func Unstyled(text string) string { return styling.ReplaceAllString(text, "") }

// AsSeen is Unstyled, and of a line that was drawn again and again keeps only the last state.
func AsSeen(output string) string {
	output = Unstyled(output)
	if !strings.ContainsAny(output, "\r\b") {
		return output
	}
	return overwritten.ReplaceAllString(output, "$1")
}
