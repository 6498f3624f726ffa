package view

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// markdownWidth is about what fits a summary on GitHub.
const markdownWidth = 120

var backticks = regexp.MustCompile("`+")

// Markdown writes the text of a tree as one block of code, in which the tree keeps its
// shape and no name can be a link, a mention or markup. It has no titles or excerpts, as those are content.
func Markdown(w io.Writer, tree *agenttree.Tree, options Options) error {
	var text bytes.Buffer
	options.Title = nil
	options.hidesContent = true
	options.Width = markdownWidth
	if err := Text(&text, tree, options); err != nil || text.Len() == 0 {
		return err
	}
	fence := "`" + slices.MaxFunc(append(backticks.FindAllString(text.String(), -1), "``"), strings.Compare)
	cost := strings.NewReplacer("~", `\~`, "<", `\<`).Replace(FormatCost(tree.Spent()))
	_, err := io.WriteString(w, "### Codex agents: "+cost+"\n\n"+fence+"text\n"+text.String()+fence+"\n\n")
	return err
}
