package requestlimitextension

import "github.com/spawnlink/otelcol-codex/internal/codex"

// skipper takes out of a request, in place, what codex_redact would.
type skipper struct {
	request []byte
	written int
	// unused is for the records that are yet to come.
	unused  []bool
	skipped int64
}

// skipUnused takes the request that has just been scanned and judged, with no error.
func (s *scanner) skipUnused(root message, request []byte) (rest []byte, skippedRecords int64) {
	to := skipper{request: request, unused: s.unused}
	to.rewrite(root, request)
	return request[:to.written], to.skipped
}

func (s *skipper) rewrite(of message, data []byte) {
	for len(data) > 0 {
		number, _, value, size := cutField(data)
		whole := data[:size]
		f := of.field(number)
		data = data[size:]
		switch {
		case f.role == attribute && codex.BearingOf(keyOf(value)) == codex.Unread:
		case f.role == record && s.skipsNext():
			s.skipped++
		case f.role == group || f.role == record || f.role == event:
			header := s.keep(whole[:size-len(value)])
			start := s.written
			s.rewrite(f.holds, value)
			setLength(header, s.written-start)
		default:
			s.keep(whole)
		}
	}
}

func (s *skipper) skipsNext() (unused bool) {
	unused = s.unused[0]
	s.unused = s.unused[1:]
	return unused
}

func (s *skipper) keep(part []byte) (kept []byte) {
	start := s.written
	s.written += copy(s.request[start:], part)
	return s.request[start:s.written]
}
