package agentspan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxSeeds bounds the trace seeds whose counts are remembered.
const maxSeeds = 10_000

// seed counts the root turns that have come with a trace seed.
type seed struct {
	tracking
	text  string
	turns int
	used  time.Time
}

// nextSeeded counts one more turn with a seed, and returns that turn's trace.
func (as *Assembler) nextSeeded(text string) lineage.TraceID {
	counter := as.seeds[text]
	if counter == nil {
		if len(as.seeds) >= maxSeeds {
			as.forgetSeed(as.leastRecentSeed())
		}
		counter = &seed{text: text}
		as.seeds[text] = counter
	}
	counter.turns++
	counter.used = as.now
	as.tracker.update(counter)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d", text, counter.turns))
	return lineage.TraceID(sum[:])
}

func (as *Assembler) leastRecentSeed() *seed {
	return slices.MinFunc(slices.Collect(maps.Values(as.seeds)), func(a, b *seed) int {
		return cmp.Or(a.used.Compare(b.used), cmp.Compare(a.text, b.text))
	})
}

// expireSeeds looks through the seeds at most once an hour.
func (as *Assembler) expireSeeds() {
	if as.now.Sub(as.seedsChecked) < time.Hour {
		return
	}
	as.seedsChecked = as.now
	for _, counter := range as.seeds {
		if as.now.Sub(counter.used) >= seedRetention {
			as.forgetSeed(counter)
		}
	}
}

func (as *Assembler) forgetSeed(counter *seed) {
	delete(as.seeds, counter.text)
	as.tracker.remove(counter)
}
