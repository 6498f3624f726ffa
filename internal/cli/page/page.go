// Package page shows agent trees in a browser, with no network and no build
// step. One page serves two ends: a file has its data inside, and a live page
// asks the server that it came from.
//
// The data is JSON, and the scripts put its strings into text nodes only. A
// content security policy lets nothing run or load but the page's own script
// and style.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// The scripts share one scope, and are joined in the order of their names.
// Only start.js, which must run last, does more than define things.
//
//go:embed assets
var assets embed.FS

// WriteLive writes the page that gets its data from these paths beside its own:
//
//	state?session=  the State, with the key of the open session
//	list?question=  the Listing for a Question in JSON
//	parts?question= the Parts of the cost in that Listing
//	search?text=    true, once the transcripts have been searched for what a Question has in Find
//	session?key=    a Session, or null
//	conversation?key=&agent=  an agent's Conversation, or null
//	content?key=&agent=&item=  the Content of one of its calls or messages, or null
func WriteLive(w io.Writer) error { return write(w, nil) }

func write(w io.Writer, data *embedded) error {
	page, err := template.ParseFS(assets, "assets/page.html", "assets/*.html")
	if err != nil {
		return err
	}
	style, err := join("assets/style/*.css")
	if err != nil {
		return err
	}
	script, err := join("assets/script/*.js", "assets/start.js")
	if err != nil {
		return err
	}
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "+
		"img-src data:; style-src %s; script-src %s", hashSource(style), hashSource(script))
	if data == nil {
		policy += "; connect-src 'self'"
	}
	return page.Execute(w, struct {
		Policy    string
		Style     template.CSS
		Script    template.JS
		Prices    string
		PartWords []breakdown.Words
		Data      *embedded
	}{policy, template.CSS(style), template.JS(script), view.AboutPrices, partWords(), data})
}

func join(patterns ...string) (string, error) {
	var joined strings.Builder
	for _, pattern := range patterns {
		names, err := fs.Glob(assets, pattern)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			text, err := assets.ReadFile(name)
			if err != nil {
				return "", err
			}
			joined.Write(text)
		}
	}
	// Browsers hash an element's text after they turn CRLF into LF, and a checkout may have CRLF.
	return strings.ReplaceAll(joined.String(), "\r", ""), nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
