package requestlimitextension

import (
	"io"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// A sender is slow once it has been silent for maxSilence, or cannot finish within exportTimeout, after which Codex gives up.
	// That costs it nothing while its memory is not needed.
	maxSilence    = 2 * time.Second
	exportTimeout = 10 * time.Second
	// maxChunkTime is how long any sender may take over one chunk.
	maxChunkTime = time.Minute

	patrolInterval = 250 * time.Millisecond
)

// sender is what a claim knows of the client whose bytes it holds. Time in which the claim waits for room does not count against it.
type sender struct {
	// declaredBytes is the size of the body, or not positive if that is unknown. It is set before the sender is first awaited.
	declaredBytes int64
	// awaitedSince is zero unless the request now waits for its next chunk. awaitedBefore is the time that the earlier ones took.
	awaitedSince  time.Time
	awaitedBefore time.Duration
	// heardAt is when bytes last came, in Unix nanoseconds. It alone is not guarded by the budget's mutex.
	heardAt atomic.Int64
	// cutOff must lead to the claim's release. It is called at most once, with the budget's mutex held, and never after the release.
	cutOff   func()
	isCutOff bool
}

// silentSince is for a sender that is awaited.
func (s *sender) silentSince() time.Time {
	heard := time.Unix(0, s.heardAt.Load())
	if heard.After(s.awaitedSince) {
		return heard
	}
	return s.awaitedSince
}

// isSlow is for a sender that is awaited, and has sent at most so many bytes.
func (s *sender) isSlow(sentBytes int64) bool {
	if time.Since(s.silentSince()) > maxSilence {
		return true
	}
	taken := s.awaitedBefore + time.Since(s.awaitedSince)
	expectedSeconds := taken.Seconds() * max(1, float64(s.declaredBytes)/float64(sentBytes))
	return taken > maxSilence && expectedSeconds > exportTimeout.Seconds()
}

// heardReader notes each time that a sender's bytes come.
type heardReader struct {
	io.Reader
	sender *sender
}

func (r heardReader) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	r.sender.heardAt.Store(time.Now().UnixNano())
	return n, err
}

// patrol is the state of a budget's search for slow senders, which runs only while a sender is awaited.
type patrol struct {
	isScheduled bool
	isStopping  bool
}

// awaitSender says that the request waits for a chunk from its client, until senderAnswered.
func (c *claim) awaitSender(cutOff func()) {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	c.sender.awaitedSince = time.Now()
	c.sender.cutOff = cutOff
	b.schedulePatrol()
}

// senderAnswered returns errStalled if the sender was cut off meanwhile.
func (c *claim) senderAnswered() error {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	c.sender.awaitedBefore += time.Since(c.sender.awaitedSince)
	c.sender.awaitedSince = time.Time{}
	if c.sender.isCutOff {
		return errStalled
	}
	return nil
}

// setStopping has every slow sender cut off, because a receiver that stops waits for its requests and takes no new ones.
func (b *budget) setStopping(isStopping bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.patrol.isStopping = isStopping
}

func (b *budget) schedulePatrol() {
	if !b.patrol.isScheduled {
		b.patrol.isScheduled = true
		time.AfterFunc(patrolInterval, b.runPatrol)
	}
}

func (b *budget) runPatrol() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.patrol.isScheduled = false
	var slow []*claim
	for place := b.claims.Front(); place != nil; place = place.Next() {
		c := place.Value.(*claim)
		if c.sender.awaitedSince.IsZero() || c.sender.isCutOff {
			continue
		}
		b.schedulePatrol()
		switch {
		case time.Since(c.sender.awaitedSince) > maxChunkTime:
			c.sender.cut()
		case c.sender.isSlow(c.bytes + chunkBytes):
			slow = append(slow, c)
		}
	}
	b.cutOffInTheWay(slow)
}

// cutOffInTheWay leaves the slow senders an allowance, which goes first to those that were heard most recently.
// An ordinary export over a poor link so outlasts the uploads that have stalled.
func (b *budget) cutOffInTheWay(slow []*claim) {
	allowance := b.size
	switch {
	case b.patrol.isStopping:
		allowance = 0
	case b.waiting > 0:
		allowance = b.size / 4
	}
	isOverdraftNeeded := b.patrol.isStopping || b.waiting > 0

	slices.SortFunc(slow, func(x, y *claim) int { return y.sender.silentSince().Compare(x.sender.silentSince()) })
	for _, c := range slow {
		// The chunk that is being read counts too, which bounds the number of slow senders.
		held := c.bytes + chunkBytes
		switch {
		case c == b.overdraft:
			if isOverdraftNeeded {
				c.sender.cut()
			}
		case held <= allowance:
			allowance -= held
		default:
			c.sender.cut()
		}
	}
}

func (s *sender) cut() {
	s.isCutOff = true
	s.cutOff()
}
