package requestlimitextension

import (
	"runtime/debug"
	"runtime/metrics"
)

// A garbage collection takes time for all that is in use. A dead copy is worth one if it
// has minReclaimedBytes, and the heap in use is at most maxHeapRatio times as large.
const (
	minReclaimedBytes = 32 << 20
	maxHeapRatio      = 16
)

// reclaim gives a huge body's dead copy back to the system, before the next copy is made. A body is copied four times
// on its way to the pipeline, faster than the garbage collector notices, and only two copies are in use at a time.
func reclaim(deadBytes int) {
	if deadBytes < minReclaimedBytes {
		return
	}
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(inUse)
	if inUse[0].Value.Uint64() <= maxHeapRatio*uint64(deadBytes) {
		debug.FreeOSMemory()
	}
}
