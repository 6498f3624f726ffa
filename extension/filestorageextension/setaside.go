package filestorageextension

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"
)

// damageError says why a component's files cannot be trusted.
type damageError struct{ error }

// checkFiles makes the checks that must come before the database at path is opened. It changes nothing.
// It returns a damageError for damage, and another error for a log that it cannot or must not read.
func checkFiles(path string, lockTimeout time.Duration) error {
	hasLogs := false
	for _, log := range logPaths(path) {
		if err := checkLogVersion(log); err != nil {
			return err
		}
		if !isEmpty(log) {
			hasLogs = true
		}
	}
	if hasLogs && isEmpty(path) {
		return damageError{errors.New("the database is missing, and its logs have only the latest changes")}
	}
	if damage := findDamage(path, lockTimeout); damage != nil {
		return damageError{damage}
	}
	return nil
}

// startAnew sets a database and its logs aside together, whichever of them is damaged. Without all of its logs,
// a database has an earlier state, whose work may have been exported since. To use it would count that work twice.
func (s *fileStorage) startAnew(ctx context.Context, who owner, damage damageError) (walkingClient, error) {
	if err := setAside(s.path(who)); err != nil {
		return nil, fmt.Errorf("setting damaged files aside: %w", errors.Join(damage.error, err))
	}
	s.metrics.ExtensionFileStorageDamagedStates.Add(ctx, 1)
	s.logger(who).Error("A component's state is damaged. It is set aside in files that end in "+damagedSuffix+
		", and the component starts with none. What it held is lost.", zap.Error(damage))
	return s.open(ctx, who)
}

// setAside moves the database first. If a crash comes in between, the next start finds logs without a database,
// takes that for damage, and ends the job.
func setAside(path string) error {
	if err := noteLoss(path); err != nil {
		return err
	}
	if err := keepAsDamaged(path); err != nil {
		return err
	}
	if err := removeReceipts(path); err != nil {
		return err
	}
	for _, log := range logPaths(path) {
		if err := keepAsDamaged(log); err != nil {
			return err
		}
	}
	return nil
}

func keepAsDamaged(path string) error {
	return unlessMissing(os.Rename(path, path+damagedSuffix))
}
