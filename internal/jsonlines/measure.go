package jsonlines

// Measure returns how many items a text's lists have, and how deeply it nests,
// which is what decoding it costs. It leaves syntax to the decoder.
func Measure(text []byte) (items, depth int) {
	// Every item follows a bracket or a comma, and so does every member of an object, which then has a colon.
	level := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '[' || b == '{':
			level++
			items++
			depth = max(depth, level)
		case b == ']' || b == '}':
			level--
		case b == ',':
			items++
		case b == ':':
			items--
		}
	}
	return items, depth
}
