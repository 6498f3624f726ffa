package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// SystemConfig is the machine's config, over which the user's is merged.
const SystemConfig = "/etc/codex/config.toml"

// UserConfig returns the path of the user's config, which need not exist.
func UserConfig() string { return filepath.Join(codexhome.Dir(), "config.toml") }

// Signal is what one of Codex's exporters sends.
type Signal string

// The signals.
const (
	Logs   Signal = "logs"
	Traces Signal = "traces"
)

// Signals lists them.
func Signals() []Signal { return []Signal{Logs, Traces} }

// Key is the name of the signal's exporter in the table [otel].
func (s Signal) Key() string {
	if s == Logs {
		return "exporter"
	}
	return "trace_exporter"
}

// Endpoint is where the signal goes under an OTLP/HTTP base URL.
func (s Signal) Endpoint(baseURL string) string { return baseURL + "/v1/" + string(s) }

// Exporter is a setting for one signal. One like "none" has no Endpoint.
type Exporter struct {
	// File has the setting.
	File     string
	Endpoint string
	GRPC     bool
}

// document is a config as TOML has it, so that it may hold anything.
type document = map[string]any

func parseConfig(text string) (document, error) {
	config := document{}
	_, err := toml.Decode(text, &config)
	return config, err
}

func table(of document, key string) document {
	inner, _ := of[key].(document)
	return inner
}

// Exporters has those that are set.
type Exporters map[Signal]Exporter

// ReadExporters merges files in order. A missing one is no error, and the others are read despite one.
func ReadExporters(files ...string) (Exporters, error) {
	exporters := Exporters{}
	var errs []error
	for _, file := range files {
		if text, err := os.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err, exporters.Merge(file, string(text)))
		}
	}
	return exporters, errors.Join(errs...)
}

// Merge takes the exporters that a file's text sets.
func (e Exporters) Merge(file, text string) error {
	config, err := parseConfig(text)
	if err != nil {
		return fmt.Errorf("%s is not valid TOML: %w", file, err)
	}
	otel := table(config, "otel")
	for _, signal := range Signals() {
		if _, set := otel[signal.Key()]; !set {
			continue
		}
		transport, grpc := table(otel, signal.Key())["otlp-grpc"].(document)
		if !grpc {
			transport = table(table(otel, signal.Key()), "otlp-http")
		}
		endpoint, _ := transport["endpoint"].(string)
		e[signal] = Exporter{File: file, Endpoint: endpoint, GRPC: grpc}
	}
	return nil
}
