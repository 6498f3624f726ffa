package outbox

import "fmt"

// maxHeldMiB keeps the bound in bytes within an int64.
const maxHeldMiB = 1 << 20

// ValidateMaxHeld checks the max_held_mib setting, by which an owner bounds what it holds.
func ValidateMaxHeld(mib int64) error {
	if mib < 1 || mib > maxHeldMiB {
		return fmt.Errorf("max_held_mib must be from 1 to %d, not %d", maxHeldMiB, mib)
	}
	return nil
}
