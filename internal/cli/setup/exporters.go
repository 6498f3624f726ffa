package setup

import (
	"cmp"
	"context"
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

// destination is the collector at which Codex is to be pointed.
type destination struct {
	launch.Receiver
	secret string
	// running is where it listens now, if it does.
	running launch.Receiver
}

// isMeantBy reports whether an exporter sends to the collector, where that will be or where it has been.
// Lines that the user has pasted have the shared address, and are meant for it unless another program is there.
func (d destination) isMeantBy(ctx context.Context, signal launch.Signal, exporter launch.Exporter) bool {
	if d.Gets(signal, exporter) || d.running.Gets(signal, exporter) {
		return true
	}
	isShared := local.SharedAddress().Receiver().Gets(signal, exporter)
	return isShared && tryListening(ctx, launch.LoopbackAddress(exporter.Endpoint)) == nil
}

// exportersFor returns what the user's config needs beside Codex's other layers. It fails if
// one of those, or a setting of the user's own, sends elsewhere, or if content would go to a proxy.
func (c codexConfig) exportersFor(ctx context.Context, layers launch.Config, to destination) (launch.Exporters, error) {
	// This shell's exceptions do not reach a Codex that is started elsewhere.
	isException := func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "NO_PROXY=") }
	env := layers.Environment(slices.DeleteFunc(os.Environ(), isException))
	lacksGRPC := codex().LacksGRPC(ctx, layers)
	exporters := launch.Exporters{}
	for _, signal := range launch.Signals() {
		if err := c.checkVacant(ctx, signal, layers, to); err != nil {
			return nil, err
		}
		transport, forcing, err := layers.UserTransport(signal)
		if err != nil {
			return nil, fmt.Errorf("no exporter can be added, since %w", err)
		}
		whyHTTP := fmt.Sprintf("It is otel.%s in %s that forces HTTP", signal.Key(), terminal.Printable(forcing.Source))
		if lacksGRPC && !forcing.IsSet() {
			transport = launch.HTTP
			whyHTTP = "Or install root certificates, without which Codex cannot use gRPC"
		}
		exporter := to.Exporter(signal, transport)
		if err := env.Proxy(exporter); err != nil {
			return nil, fmt.Errorf("%w.\n%s", err, whyHTTP)
		}
		exporter.Headers = map[string]string{local.SecretHeader: to.secret}
		exporters[signal] = exporter
	}
	return exporters, nil
}

// checkVacant fails if some layer sends the signal elsewhere.
func (c codexConfig) checkVacant(ctx context.Context, signal launch.Signal, layers launch.Config, to destination) error {
	const askAdministrator = "Ask whoever manages this machine"
	// A requirement cannot be given the secret, wherever it sends.
	if required := layers.Required[signal]; required.IsSet() {
		return takenError(signal, required, askAdministrator)
	}
	// A managed endpoint overrides the user's, so it must be the very same.
	if managed := layers.Managed[signal]; managed.IsSet() && !to.Gets(signal, managed) {
		return takenError(signal, managed, askAdministrator)
	}
	if system := layers.System[signal]; system.IsSet() && !to.isMeantBy(ctx, signal, system) {
		return takenError(signal, system, askAdministrator)
	}
	if own := c.exporters[signal]; own.IsSet() && !to.isMeantBy(ctx, signal, own) && !slices.Contains(c.added, signal) {
		return takenError(signal, own, "Remove that setting and run setup again, or record single runs with `otelcol-codex wrap`")
	}
	return nil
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
