// Package page writes an agent tree as one HTML file that uses no network.
//
// The tree goes into the page as JSON, and the scripts put its strings into
// text nodes only. A content security policy lets nothing run or load but the
// page's own script and style.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
)

var (
	//go:embed assets/page.html
	skeleton string
	//go:embed assets/page.css
	style string
	//go:embed assets/format.js
	formatScript string
	//go:embed assets/scale.js
	scaleScript string
	//go:embed assets/lanes.js
	lanesScript string
	//go:embed assets/details.js
	detailsScript string
	//go:embed assets/main.js
	mainScript string
)

// WriteFile writes the page, for its owner alone. The file appears whole or not at all.
func WriteFile(path string, tree *agenttree.Tree) error {
	if err := replaceFile(path, tree); err != nil {
		return fmt.Errorf("writing the page %q: %w", path, err)
	}
	return nil
}

// Check finds now what would make WriteFile fail after a long run.
func Check(path string) error {
	file, err := createDraft(path)
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return fmt.Errorf("cannot write the page %q: %w", path, err)
	}
	return nil
}

// createDraft returns an empty file that may take the place of path.
func createDraft(path string) (*os.File, error) {
	switch info, err := os.Lstat(path); {
	case strings.HasPrefix(path, "-"):
		return nil, errors.New("it looks like a flag; name a file, like agents.html")
	case err == nil && info.IsDir():
		return nil, errors.New("it is a folder")
	// `tree --html otlp.jsonl` is an easy slip, and would destroy the telemetry.
	case err == nil && !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm"):
		return nil, errors.New("the file exists and its name does not end in .html, so it is left as it is")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".otelcol-codex-*")
	if err != nil {
		return nil, fmt.Errorf("folder %q: %w", filepath.Dir(path), errors.Unwrap(err)) // without the draft's name
	}
	return file, nil
}

func replaceFile(path string, tree *agenttree.Tree) error {
	file, err := createDraft(path)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file, tree), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

func write(w io.Writer, tree *agenttree.Tree) error {
	page, err := template.New("page").Parse(skeleton)
	if err != nil {
		return err
	}
	// Browsers hash an element's text after they turn CRLF into LF, and a checkout may have CRLF.
	script := strings.ReplaceAll(formatScript+scaleScript+lanesScript+detailsScript+mainScript, "\r", "")
	css := strings.ReplaceAll(style, "\r", "")
	return page.Execute(w, struct {
		Policy   string
		Style    template.CSS
		Script   template.JS
		Sessions []session
	}{
		Policy: fmt.Sprintf("default-src 'none'; base-uri 'none'; style-src %s; script-src %s", hashSource(css), hashSource(script)),
		Style:  template.CSS(css), Script: template.JS(script), Sessions: newSessions(tree),
	})
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
