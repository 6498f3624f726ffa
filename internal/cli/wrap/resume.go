package wrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// explainResuming gives the command that continues the session that was last at work, with the same flags.
func (e ending) explainResuming(ctx context.Context, tree *agenttree.Tree) {
	sessions := slices.DeleteFunc(slices.Clone(tree.Sessions), (*agenttree.Session).IsSide)
	if len(sessions) == 0 || !e.command.IsResumable() {
		return
	}
	session := slices.MaxFunc(sessions, func(a, b *agenttree.Session) int { return a.End.Compare(b.End) }).Key()
	line, ok := e.resumeLine(ctx, session)
	if !ok {
		e.say("to go on, with any cost counted anew, give the same command with `resume %s` before a new prompt", session)
		return
	}
	e.say("to go on, with any cost counted anew:")
	fmt.Fprintln(e.stderr, " ", line)
}

// resumeLine is not ok if the command would not be exact. Nor is it in CI, where a log would keep any secret
// in a setting, in a launcher's arguments, or in a flag that is not known here.
func (e ending) resumeLine(ctx context.Context, session string) (line string, ok bool) {
	codex := e.command.Resume(session)
	if codex == nil || isCI() {
		return "", false
	}
	return callersShell(ctx).line(slices.Concat([]string{"otelcol-codex", "wrap"}, e.options.given, []string{"--"}, codex))
}
