package codex

import (
	"strconv"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxNumber keeps sums of token counts, durations and costs far from overflow.
const maxNumber = 1 << 40

// maxTextBytes bounds every text that is kept, other than content.
const maxTextBytes = lineage.MaxIDBytes

func isShort(text string) bool { return len(text) <= maxTextBytes && utf8.ValidString(text) }

// ValidID returns a text that can serve as an ID or a name, or "".
func ValidID(id string) string {
	if !isShort(id) {
		return ""
	}
	return id
}

func isSet(v pcommon.Value) bool { return v.Type() != pcommon.ValueTypeEmpty }

func isText(v pcommon.Value) bool { return v.Type() == pcommon.ValueTypeStr }

func isID(v pcommon.Value) bool { return ValidID(v.Str()) != "" }

func isFlag(v pcommon.Value) bool {
	return v.Type() == pcommon.ValueTypeBool || v.Str() == "true" || v.Str() == "false"
}

func isCount(v pcommon.Value) bool {
	_, ok := countOf(v)
	return ok
}

func isAmount(v pcommon.Value) bool {
	_, ok := amountOf(v)
	return ok
}

// countOf reads a whole number, which Codex often sends as a string.
func countOf(v pcommon.Value) (int64, bool) {
	if v.Type() != pcommon.ValueTypeStr {
		n, ok := amountOf(v)
		return int64(n), ok
	}
	n, err := strconv.ParseInt(ValidID(v.Str()), 10, 64)
	if err != nil || n < 0 || n > maxNumber {
		return 0, false
	}
	return n, true
}

// amountOf reads a number that may have a fraction.
func amountOf(v pcommon.Value) (float64, bool) {
	n := -1.0
	switch v.Type() {
	case pcommon.ValueTypeInt:
		n = float64(v.Int())
	case pcommon.ValueTypeDouble:
		n = v.Double()
	case pcommon.ValueTypeStr:
		if parsed, err := strconv.ParseFloat(ValidID(v.Str()), 64); err == nil {
			n = parsed
		}
	}
	if n >= 0 && n <= maxNumber { // false for NaN
		return n, true
	}
	return 0, false
}
