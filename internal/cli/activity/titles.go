package activity

import (
	"bufio"
	"strings"
	"sync"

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
}

// NewTitles returns those of the threads in some of Codex's homes.
func NewTitles(homes []string) *Titles { return &Titles{homes: homes} }

// Now returns what gives a thread's title as it is now, or else the start of its first prompt.
func (t *Titles) Now() func(thread string) string {
	titles := sync.OnceValue(func() map[string]string { return codexhome.Titles(t.homes) })
	files := sync.OnceValue(func() map[lineage.AgentID][]codexhome.Transcript { return list(t.homes) })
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

// toTitle makes one short line of the user's own words. Codex's name for a thread can be a whole prompt too.
func toTitle(prompt string) string {
	request, _ := rollout.SplitPrompt(prompt)
	title := strings.Join(strings.Fields(terminal.Unstyled(request)), " ")
	if len(title) > maxTitleBytes {
		return firstBytes(title, maxTitleBytes) + "…"
	}
	return title
}
