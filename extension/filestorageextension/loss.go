package filestorageextension

import (
	"os"
	"time"
)

// lossMemory is how long a loss is remembered, which is how long the lost state would have been of use.
const lossMemory = 7 * 24 * time.Hour

// ownersClient is what a component is given. Beside storage, it keeps the fact that an earlier state was lost.
type ownersClient struct {
	plainClient
	// path is that of the database.
	path string
}

// NoteLoss is for an owner that is about to delete a state that it still needs.
func (c ownersClient) NoteLoss() error { return noteLoss(c.path) }

// FollowsLoss reports whether the owner has lost a state within lossMemory.
func (c ownersClient) FollowsLoss() bool {
	info, err := os.Stat(c.path + lostSuffix)
	return err == nil && time.Since(info.ModTime()) < lossMemory
}

func noteLoss(path string) error { return os.WriteFile(path+lostSuffix, nil, 0o600) }
