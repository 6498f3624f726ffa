package activity

import (
	"bufio"
	"strings"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const maxPromptBytes = 200

// Titles keeps the prompts that it has read, which never change. It is safe for concurrent use.
type Titles struct {
	homes   []string
	prompts sync.Map
}

// NewTitles returns those of the threads in some of Codex's homes.
func NewTitles(homes []string) *Titles { return &Titles{homes: homes} }

// Now returns what gives a thread's title as it is now, or else the start of its first prompt.
func (t *Titles) Now() func(thread string) string {
	titles := sync.OnceValue(func() map[string]string { return codexhome.Titles(t.homes) })
	files := sync.OnceValue(func() map[lineage.AgentID][]codexhome.Transcript { return list(t.homes) })
	return func(thread string) (title string) {
		if title = titles()[thread]; title != "" || codexhome.TranscriptsAreOff() || thread == "" {
			return title
		}
		if known, ok := t.prompts.Load(thread); ok {
			return known.(string)
		}
		if own := files()[lineage.AgentID(thread)]; len(own) > 0 {
			_ = open(own[0], func(text *bufio.Reader) error { // The history warns of a file that cannot be read.
				prompt, final := rollout.FirstPrompt(lineage.AgentID(thread), text)
				if title = strings.Join(strings.Fields(prompt), " "); len(title) > maxPromptBytes {
					title = strings.ToValidUTF8(title[:maxPromptBytes], "") + "…"
				}
				if final {
					t.prompts.Store(thread, strings.Clone(title))
				}
				return nil
			})
		}
		return title
	}
}
