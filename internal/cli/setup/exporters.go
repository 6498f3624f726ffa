package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// codex is the Codex on the user's PATH.
func codex() launch.Command { return launch.Parse([]string{"codex"}) }

// exportersFor returns what the user's config needs beside Codex's other layers. It fails if
// one of those, or a setting of the user's own, sends elsewhere, or if content would go to a proxy.
func (c codexConfig) exportersFor(layers launch.Config, to launch.Receiver, secret string) (launch.Exporters, error) {
	// This shell's exceptions do not reach a Codex that is started elsewhere.
	started := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "NO_PROXY=") })
	env, exporters := layers.Environment(started), launch.Exporters{}
	for _, signal := range launch.Signals() {
		// A requirement cannot be given the secret, wherever it sends.
		if required := layers.Required[signal]; required.IsSet() {
			return nil, takenError(signal, required, "Ask whoever manages this machine")
		}
		for _, layer := range []launch.Exporters{layers.Managed, layers.System} {
			if exporter := layer[signal]; exporter.IsSet() && !to.Gets(signal, exporter) {
				return nil, takenError(signal, exporter, "Ask whoever manages this machine")
			}
		}
		if own := c.exporters[signal]; own.IsSet() && !to.Gets(signal, own) && !slices.Contains(c.added, signal) {
			return nil, takenError(signal, own, "Remove that setting and run setup again, or record single runs with `otelcol-codex wrap`")
		}
		transport, forcing, err := layers.UserTransport(signal)
		if err != nil {
			return nil, fmt.Errorf("no exporter can be added, since %w", err)
		}
		exporter := to.Exporter(signal, transport)
		if err := env.Proxy(exporter); err != nil {
			return nil, fmt.Errorf("%w.\nIt is otel.%s in %s that forces HTTP", err, signal.Key(), terminal.Printable(forcing.Source))
		}
		exporter.Headers = map[string]string{local.SecretHeader: secret}
		exporters[signal] = exporter
	}
	return exporters, nil
}

func takenError(signal launch.Signal, exporter launch.Exporter, advice string) error {
	return fmt.Errorf("%s.\nCodex has only one such exporter, and setup never replaces it. %s",
		terminal.Printable(fmt.Sprintf("otel.%s is already set by %s, and sends %s %s", signal.Key(), exporter.Source, signal, exporter.Destination())), advice)
}

// unrecordedProfiles gives a sentence for each profile that sends its logs elsewhere, or with which Codex does not start.
func unrecordedProfiles(layers launch.Config, to launch.Receiver) (sentences []string) {
	for _, name := range slices.Sorted(maps.Keys(layers.Profiles)) {
		exporter, logsErr := layers.InEffect(launch.Logs, name)
		_, tracesErr := layers.InEffect(launch.Traces, name)
		if err := cmp.Or(logsErr, tracesErr); err != nil {
			sentences = append(sentences, terminal.Printable(fmt.Sprintf("The profile %s cannot be used: %v. Run `otelcol-codex setup` again.", name, err)))
		} else if !to.Gets(launch.Logs, exporter) {
			sentence := fmt.Sprintf("Runs with the profile %s are not recorded: it sends logs %s.", name, exporter.Destination())
			if exporter.Headers[local.SecretHeader] != "" {
				sentence += " Codex sends the collector's secret there too, unless the profile sets the header " + local.SecretHeader + " to \"\"."
			}
			sentences = append(sentences, terminal.Printable(sentence))
		}
	}
	return sentences
}
