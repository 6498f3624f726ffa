package journal

import (
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
)

const (
	// hangLimit is how long an operation may take before storage counts as failing.
	hangLimit = 5 * time.Second
	// retryPause is how long a failing disk is left alone.
	retryPause = 5 * time.Second
	// warningPause is the time between two warnings of a slow disk.
	warningPause = time.Minute
)

var errHung = errors.New("storage has not answered for " + hangLimit.String())

// Fault is a kind of trouble with storage.
type Fault string

const (
	// Damaged is an entry that was skipped, because its checksum is wrong or the owner rejected it.
	Damaged Fault = "damaged_entry"
	// Failed is an operation that returned an error or hung.
	Failed Fault = "io"
	// Unstored is an answer to a request whose edits were not stored yet.
	Unstored Fault = "unstored"
)

// noteFailure counts storage as failing, and begins the pause before the next write. The caller holds mu.
func (j *Journal) noteFailure(err error) {
	j.options.Count(Failed)
	j.isFailing = true
	j.retryAt = time.Now().Add(retryPause)
	isNews := j.trouble.Set(fmt.Errorf("storage fails: %w", err))
	if isNews {
		j.options.Logger.Warn("Storage fails. Running from memory until it works again: a crash will lose what is held.", zap.Error(err))
	}
}

// noteSuccess counts storage as working. The caller holds mu.
func (j *Journal) noteSuccess() {
	j.isFailing = false
	j.retryAt = time.Time{}
	isNews := j.trouble.Set(nil)
	if isNews {
		j.options.Logger.Info("Storage works again.")
	}
}

// failIfHung counts storage as failing if a write has reached hangLimit. The write goes on, and may still succeed.
func (j *Journal) failIfHung(w *write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	isHung := j.writing == w && time.Since(w.began) >= hangLimit
	if isHung && !j.isFailing {
		j.noteFailure(errHung)
	}
}

// noteUnstored counts an answer that is given before its edits are stored.
func (j *Journal) noteUnstored() {
	j.options.Count(Unstored)
	j.mu.Lock()
	defer j.mu.Unlock()
	// Storage that fails has had a warning of its own.
	if j.isFailing || time.Since(j.warnedAt) < warningPause {
		return
	}
	j.warnedAt = time.Now()
	j.options.Logger.Warn("Storage is slow, so exports are answered before they are stored: a crash will lose them.",
		zap.Duration("waited", commitPatience))
}

// unlessHung runs an operation that cannot be canceled. After hangLimit it returns errHung, and leaves the operation running.
func unlessHung(operation func() error) error {
	result := make(chan error, 1)
	go func() { result <- operation() }()
	select {
	case err := <-result:
		return err
	case <-time.After(hangLimit):
		return errHung
	}
}
