// Command otelcol-codex is an OpenTelemetry Collector that links each Codex
// subagent to the call that spawned it, with commands that show the tree.
package main

import (
	_ "embed"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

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
	"github.com/spawnlink/otelcol-codex/internal/cli/guard"
	"github.com/spawnlink/otelcol-codex/internal/cli/hook"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/prices"
	"github.com/spawnlink/otelcol-codex/internal/cli/setup"
	"github.com/spawnlink/otelcol-codex/internal/cli/tree"
	"github.com/spawnlink/otelcol-codex/internal/cli/ui"
	"github.com/spawnlink/otelcol-codex/internal/cli/usage"
	"github.com/spawnlink/otelcol-codex/internal/cli/why"
	"github.com/spawnlink/otelcol-codex/internal/cli/wrap"
	"github.com/spawnlink/otelcol-codex/processor/codexredactprocessor/keeptracestate"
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
	stock := slices.Clone(root.Commands())
	root.RemoveCommand(stock...)
	cobra.EnableCommandSorting = false
	addGroup(root, "See what Codex did, with no setup:",
		tree.Command(), tree.Show(), usage.Command(), why.Command(), ui.Command(),
		tree.Verify(), prices.Command(), demo.Command(distribution))
	addGroup(root, "Keep it within a budget:", guard.Command())
	addGroup(root, "Record its telemetry too:", wrap.Command(distribution), setup.Command(), setup.Status(), hook.Command())
	addGroup(root, "The Collector's own:", stock...)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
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
					ConverterFactories: []confmap.ConverterFactory{everyreceiver.NewFactory(), keeptracestate.NewFactory()},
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
