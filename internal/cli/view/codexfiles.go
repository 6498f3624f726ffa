package view

import (
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// codexFiles is what text adds from Codex's own folder, by thread. Each is read when it is first needed.
type codexFiles struct {
	titles, transcripts func() map[string]string
}

func newCodexFiles(wanted bool) codexFiles {
	if !wanted {
		none := func() map[string]string { return nil }
		return codexFiles{none, none}
	}
	return codexFiles{sync.OnceValue(codexhome.Titles), sync.OnceValue(transcriptPaths)}
}

// transcriptPaths has each thread's latest.
func transcriptPaths() map[string]string {
	paths := map[string]string{}
	found, _ := codexhome.Transcripts(codexhome.Dir()) // What cannot be listed is not pointed to.
	for _, path := range found {
		paths[string(path.Thread())] = string(path)
	}
	return paths
}

// title has a line of its own.
func (p *printer) title(session *agenttree.Session) {
	if title := p.codex.titles()[session.ID]; title != "" {
		p.phrases([]phrase{{stylePlain, cellWidth.Truncate(terminal.Printable(title), p.options.Width, "…")}})
	}
}

// transcripts tells where to read why agents failed.
func (p *printer) transcripts(session *agenttree.Session) {
	for agent := range session.Agents() {
		if !agent.Failed() {
			continue
		}
		if path := p.codex.transcripts()[agent.ID]; path != "" {
			p.phrases([]phrase{{styleDim, "Transcript of " + Label(agent) + ": " + path}})
		}
	}
}
