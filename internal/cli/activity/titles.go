package activity

import (
	"bufio"
	"strings"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const maxTitleBytes = 200

// Titles keeps the prompts that it has read, which never change. It is safe for concurrent use.
type Titles struct {
	homes   []string
	prompts sync.Map
	names   recent[string, string]
	files   recent[lineage.AgentID, []codexhome.Transcript]
}

// NewTitles returns those of the threads in some of Codex's homes.
func NewTitles(homes []string) *Titles { return &Titles{homes: homes} }

// Now returns what gives a thread's title as it is now, or else the start of its first prompt.
func (t *Titles) Now() func(thread string) string {
	titles := t.names.lazily(func() map[string]string { return codexhome.Titles(t.homes) })
	files := t.files.lazily(func() map[lineage.AgentID][]codexhome.Transcript { return list(t.homes) })
	return func(thread string) (title string) {
		title = toTitle(titles()[thread])
		if title != "" || codexhome.TranscriptsAreOff() || thread == "" {
			return title
		}
		if known, ok := t.prompts.Load(thread); ok {
			return known.(string)
		}
		if own := files()[lineage.AgentID(thread)]; len(own) > 0 {
			_ = open(own[0], func(text *bufio.Reader) error { // The history warns of a file that cannot be read.
				prompt, final := rollout.FirstPrompt(lineage.AgentID(thread), text)
				title = toTitle(prompt)
				if final {
					t.prompts.Store(thread, strings.Clone(title))
				}
				return nil
			})
		}
		return title
	}
}

// From so many threads on, a new one's title may come so much later, as to look at them all takes a while.
const (
	manyThreads = 5000
	largeRest   = 15 * time.Second
)

// recent is what was last read of all the threads in the homes.
type recent[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
	readAt time.Time
}

// lazily returns what reads the values when it is first called, unless they are many and were read lately.
func (r *recent[K, V]) lazily(read func() map[K]V) func() map[K]V {
	return sync.OnceValue(func() map[K]V {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.values) < manyThreads || time.Since(r.readAt) > largeRest {
			r.values = read()
			r.readAt = time.Now()
		}
		return r.values
	})
}

// toTitle makes one short line of the user's own words. Codex's name for a thread can be a whole prompt too.
func toTitle(prompt string) string {
	request, _ := rollout.SplitPrompt(prompt)
	title := strings.Join(strings.Fields(terminal.Unstyled(request)), " ")
	if len(title) > maxTitleBytes {
		return firstBytes(title, maxTitleBytes) + "…"
	}
	return title
}
