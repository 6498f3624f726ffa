package local

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const (
	configFlag = "config"
	// builtinURL is where the built-in config takes OTLP/HTTP.
	builtinURL = "http://127.0.0.1:4318"
)

// Command returns the collector's own command, which runs the built-in config
// when it is given no other.
func (d Distribution) Command() *cobra.Command {
	root := otelcol.NewCommand(d.SettingsAt(DefaultHome))
	root.Short = "Link Codex subagents to the calls that spawned them"
	root.Long = "Runs an OpenTelemetry Collector that links Codex subagents to the calls that spawned them.\n" +
		"With no --config it takes OTLP on localhost, and keeps content-free output for `tree` in a private folder."
	// `validate` and `print-config` share the flag.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		flag := cmd.Flags().Lookup(configFlag)
		if flag == nil {
			return nil
		}
		bare := !flag.Changed
		if bare {
			if err := flag.Value.Set(ConfigURI); err != nil {
				return err
			}
		}
		if cmd != root || !strings.Contains(flag.Value.String(), ConfigURI) {
			return nil
		}
		home, err := DefaultHome()
		if err != nil {
			return err
		}
		if err := home.Prepare(); err != nil {
			return fmt.Errorf("preparing the private folder (%s moves it): %w", HomeVariable, err)
		}
		if bare {
			fmt.Fprintf(cmd.OutOrStdout(), greeting, launch.ConfigLines(builtinURL), launch.RestartServerCommand, home)
		}
		return nil
	}
	return root
}

const greeting = `Put this in Codex's config.toml (~/.codex/config.toml):

%s
If the Codex TUI has run before, restart its background server:

  %s

Then run Codex, and see its agents with:

  otelcol-codex tree

State and content-free output are in %s

`
