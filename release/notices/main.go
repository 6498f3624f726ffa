// Command notices prints the licences and notices of all that otelcol-codex links on some platforms:
//
//	go run ./release/notices linux/amd64 windows/arm64
//
// It takes every such file from a linked package's folder up to the root of its module. Tools that pick
// one licence for a package miss the others, such as those of the C code that our SQLite is translated from.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preface = `otelcol-codex is built from the Go modules below. Each text follows the names of the files that have it.
The binary also has Go's runtime and standard library, under the same licence as golang.org/x/sys.

No module has been changed. Some are under the Mozilla Public License, which gives you a right to their source.
This gets the source of any of them, at no charge: go mod download -json MODULE@VERSION
`

// noticeName matches names such as LICENSE, LICENSE-3RD-PARTY.md and NOTICE.txt.
var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|notice|copying|copyright|patents)([.-]|$)`)

// module is one that is linked.
type module struct {
	root string
	// folders has those of its linked packages, and all above them, relative to the root.
	folders map[string]bool
}

func main() {
	modules := map[string]module{}
	for _, platform := range os.Args[1:] {
		if err := addLinked(modules, platform); err != nil {
			log.Fatalf("listing the packages for %s: %v", platform, err)
		}
	}
	if err := printNotices(os.Stdout, modules); err != nil {
		log.Fatal(err)
	}
}

// addLinked adds what the binary of a platform links, by each module's path and version.
func addLinked(modules map[string]module, platform string) error {
	const format = "{{with .Module}}{{.}}\t{{.Dir}}\t{{$.Dir}}{{end}}"
	system, architecture, _ := strings.Cut(platform, "/")
	list := exec.CommandContext(context.Background(), "go", "list", "-deps", "-f", format, "./cmd/otelcol-codex")
	list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+architecture)
	list.Stderr = os.Stderr
	packages, err := list.Output()
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(packages)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		name := strings.ReplaceAll(fields[0], " ", "@")
		if _, known := modules[name]; !known {
			modules[name] = module{root: fields[1], folders: map[string]bool{}}
		}
		if err := modules[name].addPackage(fields[2]); err != nil {
			return err
		}
	}
	return nil
}

func (m module) addPackage(path string) error {
	folder, err := filepath.Rel(m.root, path)
	if err != nil {
		return err
	}
	// The folder above "." is "." again, which ends the loop.
	for ; !m.folders[folder]; folder = filepath.Dir(folder) {
		m.folders[folder] = true
	}
	return nil
}

// notices returns paths that are relative to the module's root.
func (m module) notices() (paths []string, err error) {
	for _, folder := range slices.Sorted(maps.Keys(m.folders)) {
		entries, err := os.ReadDir(filepath.Join(m.root, folder))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			isSource := entry.IsDir() || filepath.Ext(entry.Name()) == ".go"
			if !isSource && noticeName.MatchString(entry.Name()) {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths, nil
}

// printNotices prints each text once. It fails if a module has no licence, since that could not be shipped.
func printNotices(out io.Writer, modules map[string]module) error {
	var texts []string
	filesWithText := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		paths, err := modules[name].notices()
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			return fmt.Errorf("%s has no licence", name)
		}
		for _, path := range paths {
			content, err := os.ReadFile(filepath.Join(modules[name].root, path))
			if err != nil {
				return err
			}
			text := string(content)
			if filesWithText[text] == nil {
				texts = append(texts, text)
			}
			filesWithText[text] = append(filesWithText[text], name+" "+filepath.ToSlash(path))
		}
	}
	sections := []string{preface}
	for _, text := range texts {
		sections = append(sections, strings.Join(filesWithText[text], "\n")+"\n\n"+text)
	}
	_, err := io.WriteString(out, strings.Join(sections, "\n"+strings.Repeat("=", 80)+"\n"))
	return err
}
