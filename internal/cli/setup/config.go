package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const backupSuffix = ".before-otelcol-codex"

// codexConfig is the user's config.toml.
type codexConfig struct {
	path   string
	exists bool
	// text is what it holds, and own is that without the lines that an earlier setup added.
	text, own string
	added     []string
}

func readCodexConfig() (codexConfig, error) {
	c := codexConfig{path: launch.UserConfig()}
	if filepath.Dir(c.path) == "." && os.Getenv("CODEX_HOME") == "" {
		return c, errors.New("neither HOME nor CODEX_HOME is set, so Codex's config cannot be found")
	}
	text, err := os.ReadFile(c.path)
	if c.exists = err == nil; !c.exists && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	c.text = string(text)
	c.own, c.added = launch.RemoveExporters(c.text)
	return c, nil
}

var loopbackURL = regexp.MustCompile(`http://[\d.:]+`)

// addedPort is the port that an earlier setup chose, or 0.
func (c codexConfig) addedPort() port {
	return portOf(loopbackURL.FindString(strings.Join(c.added, " ")))
}

// pointAt plans to add the exporters that are not set. It fails if one would go elsewhere.
func (c codexConfig) pointAt(collector port) ([]change, error) {
	exporters, err := launch.ReadExporters(launch.SystemConfig)
	if err := errors.Join(err, exporters.Merge(c.path, c.own)); err != nil {
		return nil, err
	}
	var missing []launch.Signal
	for _, signal := range launch.Signals() {
		exporter, set := exporters[signal]
		if !set {
			missing, exporter = append(missing, signal), launch.Exporter{Endpoint: signal.Endpoint(collector.url())}
		}
		if !collector.receives(signal, exporter) {
			return nil, fmt.Errorf("%s already sets otel.%s, which sends %s %s. Codex has only one such exporter, and setup never replaces it.\n"+
				"Remove that setting and run setup again, or record single runs with `otelcol-codex wrap`",
				terminal.Printable(exporter.File), signal.Key(), signal, describeDestination(exporter))
		}
		if exporter.Proxy() != "" {
			return nil, fmt.Errorf("with these variables Codex's %s would go %s, and run setup again", signal, describeProxy(exporter))
		}
	}
	edited, lines, err := launch.AddExporters(c.own, collector.url(), missing)
	if err != nil {
		return nil, fmt.Errorf("%s: %w. Write it as a table under the header [otel], and run setup again", terminal.Printable(c.path), err)
	}
	if edited == c.text {
		return nil, nil
	}
	edit := change{summary: "Create " + c.path + ":", details: lines, apply: func() error { return c.write(edited) }}
	if c.exists {
		edit.summary = fmt.Sprintf("Add to %s, and keep a copy as %s:", c.path, filepath.Base(c.path)+backupSuffix)
	}
	if c.exists && len(c.added) > 0 {
		edit.summary = "Replace the lines that setup added to " + c.path + " with:"
	} else if c.exists {
		edit.apply = func() error {
			if err := os.WriteFile(c.path+backupSuffix, []byte(c.text), 0o600); err != nil {
				return err
			}
			return c.write(edited)
		}
	}
	return []change{edit}, nil
}

// restoration plans to remove the added lines. The copy goes too, unless it differs from the result.
func (c codexConfig) restoration() []change {
	if c.own == c.text {
		return nil
	}
	return []change{{summary: "Remove from " + c.path + ":", details: c.added, apply: func() error {
		backup, backupErr := os.ReadFile(c.path + backupSuffix)
		if c.own == "" && errors.Is(backupErr, fs.ErrNotExist) {
			return os.Remove(c.path) // setup created it
		}
		if err := c.write(c.own); err != nil || backupErr != nil || string(backup) != c.own {
			return err
		}
		return os.Remove(c.path + backupSuffix)
	}}}
}

// leftPointingAt tells of exporters to the running collector that the user wrote, and that undoing therefore leaves.
func (c codexConfig) leftPointingAt(home local.Home) string {
	runningURL, _ := home.Running()
	exporters := launch.Exporters{}
	_ = exporters.Merge(c.path, c.own) // Codex cannot read such a config either.
	for signal, exporter := range exporters {
		if collector := portOf(runningURL); collector != 0 && collector.receives(signal, exporter) {
			return "Your own lines under [otel] in " + terminal.Printable(c.path) + " still point at the collector. " +
				"Remove them, or Codex sends its tools' output to the next program that takes the port."
		}
	}
	return ""
}

// write replaces the file in one step, and keeps its mode and any link to it.
func (c codexConfig) write(text string) error {
	// Codex writes to it too, and the user may have taken long to agree.
	if now, _ := os.ReadFile(c.path); string(now) != c.text {
		return fmt.Errorf("%s has changed meanwhile: run the command again", terminal.Printable(c.path))
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	// Unlike renaming, opening fails on a file that is read-only.
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, statErr := file.Stat()
	target, linkErr := filepath.EvalSymlinks(c.path)
	if err := errors.Join(statErr, linkErr, file.Close()); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(target), ".config-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name()) //nolint:errcheck // It is gone if all went well.
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}
