package wrap

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// resumeLine returns the command that continues the session that was last at work, with the same limit, or "".
func resumeLine(tree *agenttree.Tree, command launch.Command, o options) string {
	sessions := slices.DeleteFunc(slices.Clone(tree.Sessions), (*agenttree.Session).IsSide)
	if len(sessions) == 0 {
		return ""
	}
	codex := command.Resume(slices.MaxFunc(sessions, func(a, b *agenttree.Session) int { return a.End.Compare(b.End) }).Key())
	if codex == nil {
		return ""
	}
	words := slices.Concat([]string{"otelcol-codex", "wrap"}, o.given, []string{"--"}, codex)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// plainWord matches what a shell leaves as it is.
var plainWord = regexp.MustCompile(`\A[\w@%+=:,./-]+\z`)
