// Package docs checks the manual.
package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	repository = os.DirFS("../..")

	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// pages lists the manual, and the other Markdown that is for people.
func pages(t *testing.T) (all []string) {
	t.Helper()
	for _, pattern := range []string{
		"*.md", "docs/*.md", "docs/reference/*.md", "testdata/*.md", "test/*/*.md",
		"processor/*/*.md", "connector/*/*.md", "extension/*/*.md", "exporter/*/*.md",
	} {
		found, err := fs.Glob(repository, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		all = append(all, found...)
	}
	return all
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			checkLink(t, page, match[1])
		}
	}
}

func checkLink(t *testing.T, page, target string) {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file == "" {
		file = path.Base(page)
	}
	file = path.Join(path.Dir(page), file)
	if _, err := fs.Stat(repository, file); err != nil {
		t.Errorf("%s links to %s: %v", page, target, err)
	} else if hasAnchor {
		assert.Contains(t, anchors(prose(t, file)), anchor, "%s links to %s", page, target)
	}
}

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, page)
	require.NoError(t, err)
	return string(text)
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}
