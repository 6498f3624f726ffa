package requestlimitextension

import (
	"slices"
	"time"
)

const (
	// A sender is slow once it is maxLag behind a pace of 8 MiB a second. That costs it nothing while its memory is not needed.
	chunkTime = time.Second * chunkBytes / (8 << 20)
	maxLag    = 2 * time.Second
	// maxChunkTime is how long any sender may take over one chunk.
	maxChunkTime = time.Minute

	patrolInterval = 250 * time.Millisecond
)

// sender is what a claim knows of the client whose bytes it holds. Time in which the claim waits for room does not count against it.
type sender struct {
	// awaitedSince is zero unless the request now waits for its next chunk.
	awaitedSince time.Time
	// lag is how far behind the pace it was after its last chunk, from 0 to maxLag.
	lag time.Duration
	// cutOff must lead to the claim's release. It is called at most once, with the budget's mutex held, and never after the release.
	cutOff   func()
	isCutOff bool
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
	lag := c.sender.lag + time.Since(c.sender.awaitedSince) - chunkTime
	c.sender.lag = min(max(lag, 0), maxLag)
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
		awaited := time.Since(c.sender.awaitedSince)
		switch {
		case awaited > maxChunkTime:
			c.sender.cut()
		case c.sender.lag+awaited > maxLag:
			slow = append(slow, c)
		}
	}
	b.cutOffInTheWay(slow)
}

// cutOffInTheWay leaves the slow senders an allowance, which goes first to those that sent a chunk most recently.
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

	slices.SortFunc(slow, func(x, y *claim) int { return y.sender.awaitedSince.Compare(x.sender.awaitedSince) })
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
