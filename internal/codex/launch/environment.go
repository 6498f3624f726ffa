package launch

// ExportQueues are variables that enlarge Codex's queues, with their least
// values. With the defaults, a wide tree loses spans without a word.
func ExportQueues() map[string]int {
	return map[string]int{
		"OTEL_BSP_MAX_QUEUE_SIZE":        65536,
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 4096,
	}
}

// ExportDelays are variables that make Codex export sooner, with their greatest
// values in milliseconds. A FrontendExec that fails exits without a last export,
// and by default loses its last second of logs, which has the cause, and five
// of spans. The other frontends need none, and are spared the wake-ups.
func (f Frontend) ExportDelays() map[string]int {
	if f != FrontendExec {
		return nil
	}
	return map[string]int{
		"OTEL_BLRP_SCHEDULE_DELAY": 2,
		"OTEL_BSP_SCHEDULE_DELAY":  200,
	}
}
