// Command otelcol-codex is an OpenTelemetry Collector that links each Codex
// subagent to the call that spawned it, with commands that show the tree.
package main

import (
	_ "embed"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/everyreceiver"
	"github.com/spawnlink/otelcol-codex/internal/cli/demo"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/hook"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/prices"
	"github.com/spawnlink/otelcol-codex/internal/cli/setup"
	"github.com/spawnlink/otelcol-codex/internal/cli/tree"
	"github.com/spawnlink/otelcol-codex/internal/cli/ui"
	"github.com/spawnlink/otelcol-codex/internal/cli/usage"
	"github.com/spawnlink/otelcol-codex/internal/cli/wrap"
)

//go:embed builtin.yaml
var builtinConfig []byte

// version is set by the linker in a release.
var version string

func main() {
	err := newCommand().Execute()
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "Error:", err)
	}
	os.Exit(exit.Code(err))
}

func newCommand() *cobra.Command {
	distribution := newDistribution()
	root := distribution.Command()
	root.SilenceErrors = true
	root.AddCommand(demo.Command(distribution))
	root.AddCommand(tree.Command(), tree.Verify(), usage.Command(), ui.Command())
	root.AddCommand(wrap.Command(distribution), hook.Command())
	root.AddCommand(setup.Command(), setup.Status(), prices.Command())
	return root
}

func newDistribution() local.Distribution {
	return local.Distribution{
		Config: builtinConfig,
		Settings: otelcol.CollectorSettings{
			BuildInfo: component.BuildInfo{
				Command:     "otelcol-codex",
				Description: "OpenTelemetry Collector that links Codex subagents to their spawn calls",
				Version:     buildVersion(),
			},
			Factories: components,
			ConfigProviderSettings: otelcol.ConfigProviderSettings{
				ResolverSettings: confmap.ResolverSettings{
					DefaultScheme: "env",
					ProviderFactories: []confmap.ProviderFactory{
						envprovider.NewFactory(), fileprovider.NewFactory(), yamlprovider.NewFactory(),
					},
					ConverterFactories: []confmap.ConverterFactory{everyreceiver.NewFactory()},
				},
			},
		},
	}
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
