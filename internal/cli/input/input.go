// Package input reads the files that users have, as they saved them, into an
// agent tree. It streams, and holds two JSON documents at most.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// ErrNoCodex reports input in which no Codex agent appears.
var ErrNoCodex = errors.New("no Codex agent found")

// Options adjusts Load. The zero value is valid.
type Options struct {
	// Evidence names the kinds that may prove an edge. Empty means all.
	Evidence []string
	// Stdin is read for the path "-". The default is the process's.
	Stdin io.Reader
	// Stderr gets warnings and, if it is a terminal, progress. The default is the process's.
	Stderr io.Writer
	// Transcripts, if set, is told where each thread's lines are.
	Transcripts *Transcripts
}

// Load reads files and folders of OTLP/JSON, hook payloads and transcripts,
// compressed or not. A file with nothing of Codex in it gets a warning, or is named in an
// error that wraps ErrNoCodex if no other file has anything either.
func Load(paths []string, options Options) (*agenttree.Tree, error) {
	builder, err := agenttree.NewBuilder(options.Evidence)
	if err != nil {
		return nil, err
	}
	sources, err := findSources(paths)
	if err != nil {
		return nil, err
	}
	l := loader{
		sink:        builder,
		transcripts: options.Transcripts,
		stdin:       cmp.Or[io.Reader](options.Stdin, os.Stdin),
		console:     terminal.NewConsole(cmp.Or[io.Writer](options.Stderr, os.Stderr)),
	}
	defer l.console.Clear()
	for _, source := range sources {
		l.total += source.size
	}
	for _, source := range sources {
		if err := l.read(source); err != nil {
			return nil, err
		}
	}
	tree := builder.Build()
	if len(tree.Sessions) == 0 {
		return nil, l.nothingFound(paths, len(sources))
	}
	for _, group := range l.skipped {
		if group.kind != kindEmpty {
			l.console.Warn("skipped " + group.String())
		}
	}
	return tree, nil
}

type loader struct {
	sink     sink
	stdin    io.Reader
	console  *terminal.Console
	skipped  skippedFiles
	projects project.Locator
	// transcripts is nil if no file is to be read again.
	transcripts *Transcripts
	// done and total are in bytes.
	done, total int64
}

// Write counts what has been read as progress.
func (l *loader) Write(read []byte) (int, error) {
	l.done += int64(len(read))
	l.console.Progress("Reading", l.done, l.total)
	return len(read), nil
}

// read goes on after a transcript that cannot be read, as its name tells which session then lacks a part.
func (l *loader) read(s source) error {
	path := codexhome.Transcript(s.path)
	to := fileSink{l.sink, rollout.FileKey(path.OriginalName())}
	transcript := rollout.NewReader(rollout.State{}, path.Thread(), &l.projects)
	err := l.readFile(s, to, transcript)
	if err == nil {
		to.markIfCut(s, transcript)
		return nil
	}
	if path.Thread() == "" || !s.inFolder || !s.namedAsTranscript() {
		return err
	}
	l.console.Warn(err.Error())
	if !path.HasOriginal() {
		to.AddTranscript(new(rollout.Unreadable(path.Thread(), s.modified)))
	}
	return nil
}

func (l *loader) readFile(s source, to sink, transcript *rollout.Reader) error {
	stream := l.stdin
	if s.path != stdinPath {
		file, err := codexhome.OpenNamed(s.path)
		if s.inFolder && errors.Is(err, fs.ErrNotExist) {
			return nil // rotation has removed it since the folder was listed
		}
		if err != nil {
			return pathError(err)
		}
		defer file.Close() //nolint:errcheck // only read
		stream = file
	}
	if l.transcripts != nil {
		var err error
		stream, to, err = l.transcripts.watch(s, stream, to)
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	found, err := readStream(io.TeeReader(stream, l), to, transcript)
	if damage, ok := errors.AsType[*damageError](err); ok {
		return l.judge(s, found, damage)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s, err)
	}
	l.note(s, found)
	return nil
}

// judge decides whether a file that could not be read to its end stops the load.
func (l *loader) judge(s source, found contents, damage *damageError) error {
	switch {
	case s.inFolder && found.documents == 0 && !s.namedAsJSON():
		l.skipped.add(s, cmp.Or(damage.format, kindNotJSON))
	case damage.format != "":
		return fmt.Errorf("%s: %s", s, damage.format)
	default:
		return fmt.Errorf("%s:%d: %w", s, damage.line, damage.cause)
	}
	return nil
}

func (l *loader) note(s source, found contents) {
	if cut := found.cutLines; len(cut) > 0 {
		l.console.Warn(fmt.Sprintf("%s:%d: took only the whole records of a line that is cut off or still being written (%d in this file)",
			s, cut[0], len(cut)))
	}
	if found.torn {
		l.console.Warn(fmt.Sprintf("%s: a line is torn, so its session is only partly known", s))
	}
	switch {
	case found.codexRecords == 0:
		l.skipped.add(s, cmp.Or(found.other, kindEmpty))
	case found.strays > 0:
		l.console.Warn(fmt.Sprintf("%s:%d: skipped JSON that is neither OTLP nor a hook payload (%d in this file)",
			s, found.firstStrayLine, found.strays))
	}
}

func (l *loader) nothingFound(paths []string, files int) error {
	var reasons []string
	for _, group := range l.skipped {
		reasons = append(reasons, group.String())
		files -= group.count
	}
	if files > 0 {
		reasons = append(reasons, "there are records of Codex, but none of an agent's work; if they are spans, add the logs")
	}
	switch len(reasons) {
	case 0:
		return fmt.Errorf("%w: no files in %s", ErrNoCodex, terminal.Printable(strings.Join(paths, ", ")))
	case 1:
		return fmt.Errorf("%w: %s", ErrNoCodex, reasons[0])
	default:
		return fmt.Errorf("%w:\n  %s", ErrNoCodex, strings.Join(reasons, "\n  "))
	}
}

// skippedFiles groups files by what they are, so that a folder of a thousand
// alike takes one line.
type skippedFiles []skippedGroup

type skippedGroup struct {
	kind  kind
	first source
	count int
}

func (files *skippedFiles) add(s source, k kind) {
	for i, group := range *files {
		if group.kind == k {
			(*files)[i].count++
			return
		}
	}
	*files = append(*files, skippedGroup{kind: k, first: s, count: 1})
}

func (g skippedGroup) String() string {
	if g.count > 1 {
		return fmt.Sprintf("%s and %d more like it: %s", g.first, g.count-1, g.kind)
	}
	return fmt.Sprintf("%s: %s", g.first, g.kind)
}
