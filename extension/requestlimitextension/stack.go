package requestlimitextension

import "runtime"

// pipelineStackBytes is about what a request takes on its way through the processors and connectors.
const pipelineStackBytes = 24 << 10

// growStack makes the goroutine's stack large enough in one step, while it has few frames to move. A new connection's
// stack would otherwise be doubled and copied several times, deep in the pipeline.
//
//go:noinline
func growStack() {
	var frame [pipelineStackBytes]byte
	runtime.KeepAlive(&frame)
}
