package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const (
	backupSuffix = ".before-otelcol-codex"
	keptSuffix   = backupSuffix + ".kept"
)

// ownerOnly masks the mode of a config that has the secret.
const ownerOnly fs.FileMode = 0o700

// codexConfig is the user's config.toml.
type codexConfig struct {
	path, text string
	// mode is 0 if there is no such file.
	mode      fs.FileMode
	exporters launch.Exporters
	// added are the signals whose exporters an earlier setup wrote.
	added []launch.Signal
}

func readCodexConfig() (c codexConfig, err error) {
	if c.path = launch.UserConfig(); filepath.Dir(c.path) == "." && os.Getenv("CODEX_HOME") == "" {
		return c, errors.New("neither HOME nor CODEX_HOME is set, so Codex's config cannot be found")
	}
	if c, err = readConfigFile(c.path); err != nil {
		return c, err
	}
	backup, backupErr := readConfigFile(c.path + backupSuffix)
	text := launch.ParseText(c.text)
	// A tool may have dropped the comments, and the first setups wrote no secret.
	sinceBackup := backupErr == nil && backup.mode != 0 && len(backup.exporters) == 0 && c.isBarePair()
	for _, signal := range launch.Signals() {
		if exporter := c.exporters[signal]; exporter.IsLoopback() && (exporter.Headers[local.SecretHeader] != "" || text.WasAdded(signal) || sinceBackup) {
			c.added = append(c.added, signal)
		}
	}
	return c, nil
}

// isBarePair reports whether both exporters send over HTTP to one port of 127.0.0.1, with no headers.
func (c codexConfig) isBarePair() bool {
	port := launch.LoopbackAddress(c.exporters[launch.Logs].Endpoint).Port()
	to := launch.Receiver{HTTP: fmt.Sprintf("http://127.0.0.1:%d", port)}
	return !slices.ContainsFunc(launch.Signals(), func(signal launch.Signal) bool {
		return c.exporters[signal].Endpoint != to.Exporter(signal, launch.HTTP).Endpoint || len(c.exporters[signal].Headers) > 0
	})
}

func readConfigFile(path string) (codexConfig, error) {
	c := codexConfig{path: path}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	text, readErr := codexhome.ReadFile(path)
	if err = cmp.Or(err, readErr); err != nil {
		return c, err
	}
	c.text, c.mode = string(text), info.Mode().Perm()
	c.exporters, err = launch.ParseExporters(path, c.text)
	return c, err
}

// addedAddress is the one that an earlier setup wrote, if any.
func (c codexConfig) addedAddress() local.Address {
	if len(c.added) == 0 {
		return local.Address{}
	}
	exporter := c.exporters[c.added[0]]
	port := launch.LoopbackAddress(exporter.Endpoint)
	if exporter.Transport == launch.GRPC {
		return local.AddressAt(netip.AddrPortFrom(port.Addr(), port.Port()+1))
	}
	return local.AddressAt(port)
}

// secret is the one that an earlier setup wrote, if any.
func (c codexConfig) secret() string {
	for _, signal := range c.added {
		if secret := c.exporters[signal].Headers[local.SecretHeader]; secret != "" {
			return secret
		}
	}
	return ""
}

// without returns the file's text less some exporters, and their lines.
func (c codexConfig) without(signals []launch.Signal) (launch.Text, []string, error) {
	text, removed, err := launch.ParseText(c.text).Remove(signals...)
	if err != nil {
		err = fmt.Errorf("%s: %w", terminal.Printable(c.path), err)
	}
	return text, removed, err
}

// edit plans to give the file these exporters in place of any that it has. It returns nil if that changes nothing.
func (c codexConfig) edit(exporters launch.Exporters) ([]change, error) {
	replaced := slices.Collect(maps.Keys(c.exporters))
	text, _, err := c.without(replaced)
	if err != nil {
		return nil, err
	}
	text, lines, err := text.Add(exporters)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", terminal.Printable(c.path), err)
	}
	after := codexConfig{path: c.path, text: text.String(), mode: c.mode & ownerOnly}
	if c.mode == 0 {
		after.mode = 0o600
	}
	if after.text == c.text && (after.mode == c.mode || runtime.GOOS == "windows") {
		return nil, nil
	}
	edit := c.replacement(after)
	edit.summary, edit.details = "Add to "+c.path, lines
	if c.mode == 0 {
		edit.summary = "Create " + c.path
	} else if len(replaced) > 0 {
		edit.summary = "Replace the exporters in " + c.path
	}
	// A file with setup's lines has its copy already.
	needsCopy := c.mode != 0 && (len(c.added) == 0 || len(c.added) < len(replaced))
	if !needsCopy {
		edit.summary += ". Only you will be able to read it:"
		return []change{edit}, nil
	}
	edit.summary += ", and keep a copy as " + filepath.Base(c.path+backupSuffix) + ". Only you will be able to read it:"
	earlierCopy, _ := readConfigFile(c.path + backupSuffix) // It need not be valid.
	copying := earlierCopy.replacement(codexConfig{path: earlierCopy.path, text: c.text, mode: c.mode})
	return []change{copying, edit}, nil
}

// restoration plans to remove the added lines. The copy goes too or, if it differs from the
// result, gets a name that no longer says that setup is in effect.
func (c codexConfig) restoration() ([]change, error) {
	if len(c.added) == 0 {
		return nil, nil
	}
	text, removed, err := c.without(c.added)
	if err != nil {
		return nil, err
	}
	after := codexConfig{path: c.path, text: text.String(), mode: c.mode}
	backup, backupErr := readConfigFile(c.path + backupSuffix)
	restored := backupErr == nil && backup.text == after.text
	if restored {
		after.mode = backup.mode // With no copy and no text, setup created it.
	}
	edit := c.replacement(after)
	edit.summary, edit.details = "Remove from "+c.path+":", removed
	if backup.mode == 0 {
		return []change{edit}, nil
	}
	dropping := backup.replacement(codexConfig{path: backup.path})
	if restored {
		dropping.summary = "Remove " + backup.path + ", which is then the same."
		return []change{edit, dropping}, nil
	}
	kept, _ := readConfigFile(c.path + keptSuffix) // It need not be valid.
	keeping := kept.replacement(codexConfig{path: kept.path, text: backup.text, mode: backup.mode})
	keeping.summary = "Keep the config from before setup, which differs, as " + kept.path + "."
	return []change{edit, keeping, dropping}, nil
}

// replacement plans to give the file another text and mode, or with no mode to delete it.
func (c codexConfig) replacement(next codexConfig) change {
	var replaced bool
	return change{
		apply: func(context.Context) error {
			err := c.become(next)
			replaced = err == nil
			return err
		},
		takeBack: func(context.Context) error {
			if !replaced {
				return nil
			}
			return next.become(c)
		},
	}
}

// leftPointingAt tells of exporters to the running collector that the user wrote, and that undoing therefore leaves.
func (c codexConfig) leftPointingAt(home local.Home) string {
	receiver, _ := home.Running()
	for signal, exporter := range c.exporters {
		if receiver.Gets(signal, exporter) && !slices.Contains(c.added, signal) {
			return "Your own lines under [otel] in " + terminal.Printable(c.path) + " still point at the collector. " +
				"Remove them, or Codex sends its tools' output to the next program that takes the port."
		}
	}
	return ""
}

// become replaces the file, unless it has changed: Codex writes to it too, and the user may have taken long to agree.
func (c codexConfig) become(next codexConfig) error {
	if now, _ := codexhome.ReadFile(c.path); string(now) != c.text {
		return fmt.Errorf("%s has changed meanwhile: run the command again", terminal.Printable(c.path))
	}
	if next.mode == 0 {
		return os.Remove(c.path)
	}
	return next.save()
}

// save writes the file in one step, and keeps any link to it.
func (c codexConfig) save() error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	// Unlike renaming, opening fails on a file that is read-only.
	file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(c.path)
	// The new file takes the mode of the old, which must be narrow before the secret is in it, and until that is gone.
	if err := errors.Join(err, file.Close(), os.Chmod(c.path, c.mode&ownerOnly)); err != nil {
		return err
	}
	if err := atomic.WriteFile(target, strings.NewReader(c.text)); err != nil {
		return err
	}
	return os.Chmod(target, c.mode)
}
