package local

import "sync"

// spareHeapBytes is how much more garbage a command may have before it is collected.
const spareHeapBytes = 32 << 20

// ballast is never written, and so takes no memory itself.
var ballast = sync.OnceValue(func() []byte { return make([]byte, spareHeapBytes) })

// collectGarbageLessOften saves a tenth of a first read's CPU. A command keeps little, so Go would collect every few
// megabytes, and scan the whole Collector's globals each time. Unlike a higher GOGC, this does not grow with a long session.
func collectGarbageLessOften() { ballast() }
