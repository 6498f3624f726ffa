package filestorageextension

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const (
	// maxCheckpointBytes is the size beyond which a log is rotated, unless the database is limited to a small size.
	maxCheckpointBytes = 16 << 20
	// maxLogGrowth is how many times that size the current log may reach during a checkpoint. Then writes wait.
	maxLogGrowth = 4
	// maxLogAge keeps what was deleted, which may be content, from lingering in a log.
	maxLogAge = time.Minute
)

// checkpoint is a log on its way into the database. A client has one at most.
// One that fails stays with its client, so that its changes can still be read, until checkpointAll stores them.
type checkpoint struct {
	// log takes no more entries.
	log *logWriter
	// done is closed once nothing in the background uses log, whether or not the checkpoint has succeeded.
	done chan struct{}
}

func newCheckpoint(log *logWriter) *checkpoint {
	return &checkpoint{log: log, done: make(chan struct{})}
}

// canRotate reports whether there is a current log, and no older one. The caller holds mu.
func (c *loggedClient) canRotate() bool {
	return c.log != nil && c.checkpoint == nil
}

// rotate renames the current log, begins its checkpoint in the background, and starts a new log.
// If the log cannot be renamed, it stays the current one. The caller holds mu.
func (c *loggedClient) rotate(ctx context.Context) {
	logPath := c.path + logSuffix
	oldLogPath := c.path + oldLogSuffix
	if err := os.Rename(logPath, oldLogPath); err != nil {
		return
	}
	c.checkpoint = newCheckpoint(c.log)
	c.log = nil
	if c.syncer != nil {
		c.syncer.request(c.checkpoint.log) // The old log must reach the disk before any entry of the new one.
	}
	if err := os.Rename(logPath+receiptSuffix, oldLogPath+receiptSuffix); err != nil {
		// A new log would overwrite the old one's receipt, so the checkpoint is made here and now.
		close(c.checkpoint.done)
		_ = c.checkpointAll(ctx) // If that fails, the next write reports why.
		return
	}
	c.startLog()
	go c.runCheckpoint(context.WithoutCancel(ctx), c.checkpoint)
}

// runCheckpoint takes mu only after it has closed done, because checkpointAll waits for done while it holds mu.
func (c *loggedClient) runCheckpoint(ctx context.Context, running *checkpoint) {
	err := c.database.Batch(ctx, running.log.changes.operations()...)
	if err == nil {
		running.log.close()
		err = removeLog(c.path + oldLogSuffix)
	}
	close(running.done)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.checkpoint == running {
		c.checkpoint = nil
	}
}

// startAgeTimer does nothing if the timer is running. The caller holds mu.
func (c *loggedClient) startAgeTimer(ctx context.Context) {
	if c.ageTimer != nil {
		return
	}
	c.ageTimer = time.AfterFunc(maxLogAge, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.ageTimer = nil
		if c.canRotate() {
			c.rotate(context.WithoutCancel(ctx))
		}
	})
}

// checkpointAll puts the changes of both logs into the database, and removes the logs. The caller holds mu.
func (c *loggedClient) checkpointAll(ctx context.Context) error {
	if c.checkpoint != nil {
		<-c.checkpoint.done
	}
	logged := c.loggedChanges()
	if len(logged) > 0 {
		if err := c.database.Batch(ctx, logged.operations()...); err != nil {
			return err
		}
	}
	c.closeLogs()
	if err := removeReceipts(c.path); err != nil {
		return err
	}
	oldLogErr := remove(c.path + oldLogSuffix)
	logErr := remove(c.path + logSuffix)
	if c.syncer != nil {
		syncFolder(filepath.Dir(c.path)) // A log that came back after a power cut would undo later writes.
	}
	return errors.Join(oldLogErr, logErr)
}

// closeLogs closes and forgets both logs, and leaves their files. The caller holds mu.
func (c *loggedClient) closeLogs() {
	if c.checkpoint != nil {
		c.checkpoint.log.close()
	}
	if c.log != nil {
		c.log.close()
	}
	c.checkpoint = nil
	c.log = nil
}
