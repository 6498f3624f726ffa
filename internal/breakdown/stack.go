package breakdown

import "slices"

// piece is some tokens that entered a context together.
type piece struct {
	part   Part
	tokens int64
	// output is set on a tool's output. It has been charged for the reads up to the mark.
	output *Output
	mark   meter
}

// meter runs on with each call that counts, so that no call has to visit all the outputs that it reads.
type meter struct {
	reads int
	// usdPerToken is the sum of the calls' cached rates.
	usdPerToken float64
}

// stack is what an agent's context consists of.
//
// Its pieces are in the order in which they entered, and add up to byPart. None is empty.
// The first is the thread's first context.
type stack struct {
	pieces []piece
	byPart Context
	meter  meter
}

func (s *stack) push(p piece) {
	p.mark = s.meter
	s.pieces = append(s.pieces, p)
	s.byPart[p.part] += p.tokens
}

// settle charges an output for the reads since it was last charged.
func (s *stack) settle(p *piece) {
	if p.output != nil {
		p.output.Reads += s.meter.reads - p.mark.reads
		p.output.USD += float64(p.tokens) * (s.meter.usdPerToken - p.mark.usdPerToken)
	}
	p.mark = s.meter
}

func (s *stack) settleAll() {
	for i := range s.pieces {
		s.settle(&s.pieces[i])
	}
}

// drop takes up to so many tokens from the newest pieces that may go, and returns how many were not to be had.
func (s *stack) drop(tokens int64, mayGo func(Part) bool) (left int64) {
	for i := len(s.pieces) - 1; i >= 0 && tokens > 0; i-- {
		p := &s.pieces[i]
		if !mayGo(p.part) {
			continue
		}
		s.settle(p)
		taken := min(tokens, p.tokens)
		p.tokens -= taken
		s.byPart[p.part] -= taken
		tokens -= taken
	}
	s.pieces = slices.DeleteFunc(s.pieces, func(p piece) bool { return p.tokens == 0 })
	return tokens
}

func anyPart(Part) bool { return true }

func isOwnOutput(part Part) bool { return part == OwnOutput }

// opening is what is left of the thread's first context.
func (s *stack) opening() int64 {
	if len(s.pieces) == 0 {
		return 0
	}
	return s.pieces[0].tokens
}
