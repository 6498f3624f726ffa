package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

const (
	configFile    = "config.toml"
	profileSuffix = "." + configFile
)

// SystemDir has the machine's config files.
func SystemDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("ProgramData"), "OpenAI", "Codex")
	}
	return "/etc/codex"
}

// UserConfig returns the path of the user's config, which need not exist.
func UserConfig() string { return filepath.Join(codexhome.Dir(), configFile) }

// Config is the exporters in each of Codex's layers, from the lowest up. Flags come between Profiles and Managed.
type Config struct {
	// Home is Codex's folder.
	Home         string
	System, User Exporters
	// Profiles are by name. A run has one at most.
	Profiles map[string]Exporters
	Managed  Exporters
	// Required replace all the others, and are not merged with them.
	Required Exporters
}

// Config returns what the command's Codex says of its layers. If it cannot be
// asked, only the files are read, which leaves out a cloud's or a device
// manager's layer. With an error, it returns the layers that could be read.
func (c Command) Config(ctx context.Context) (Config, error) {
	config, answered, err := c.askForConfig(ctx)
	read := func(path string) Exporters {
		exporters, readErr := readExporters(path)
		err = cmp.Or(err, readErr)
		return exporters
	}
	if !answered {
		config = Config{
			Home:     codexhome.Dir(),
			System:   read(filepath.Join(SystemDir(), configFile)),
			Managed:  read(filepath.Join(SystemDir(), "managed_config.toml")),
			Required: read(filepath.Join(SystemDir(), "requirements.toml")),
		}
	}
	// Codex hides the values of headers, and knows no profile but the one in use.
	config.User = read(filepath.Join(config.Home, configFile))
	config.Profiles = map[string]Exporters{}
	files, _ := os.ReadDir(config.Home)
	for _, file := range files {
		if name, isProfile := strings.CutSuffix(file.Name(), profileSuffix); isProfile {
			config.Profiles[name], _ = readExporters(filepath.Join(config.Home, file.Name())) // Codex reports it to whoever uses it.
		}
	}
	return config, err
}

func readExporters(path string) (Exporters, error) {
	text, err := codexhome.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseExporters(path, string(text))
}

// ParseExporters returns those that a file's text sets.
func ParseExporters(path, text string) (Exporters, error) {
	config, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid TOML: %w", path, err)
	}
	return exportersIn(config, path), nil
}

func parseConfig(text string) (document, error) {
	config := document{}
	_, err := toml.Decode(text, &config)
	return config, err
}

// Enforced returns the setting that no flag and no file of the user's can change, if there is one.
func (c Config) Enforced(signal Signal) Exporter {
	if required := c.Required[signal]; required.IsSet() {
		return required
	}
	return c.Managed[signal]
}

// InEffect returns the exporter of a run with no flags and a profile, or none.
// The error is for layers with which Codex does not start.
func (c Config) InEffect(signal Signal, profile string) (merged Exporter, err error) {
	for _, layer := range []Exporters{c.System, c.User, c.Profiles[profile], c.Managed} {
		if layer[signal].clashesWith(merged) {
			err = clash(signal, merged, layer[signal])
		}
		merged = layer[signal].over(merged)
	}
	if required := c.Required[signal]; required.IsSet() {
		return required, err
	}
	return merged, err
}

// UserTransport returns the transport that the user's file can have beside every
// other layer and profile: gRPC, unless the exporter that is returned forces HTTP.
func (c Config) UserTransport(signal Signal) (Transport, Exporter, error) {
	var forcing Exporter
	layers := []Exporters{c.System, c.Managed}
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		layers = append(layers, c.Profiles[name])
	}
	for _, layer := range layers {
		if exporter := layer[signal]; exporter.clashesWith(forcing) {
			return "", forcing, clash(signal, forcing, exporter)
		} else if exporter.Transport.IsOTLP() {
			forcing = exporter
		}
	}
	return cmp.Or(forcing.Transport, GRPC), forcing, nil
}

func clash(signal Signal, a, b Exporter) error {
	return fmt.Errorf("otel.%s is %s in %s and %s in %s, and Codex does not start where the two kinds meet",
		signal.Key(), a.Transport, a.Source, b.Transport, b.Source)
}
