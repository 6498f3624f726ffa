package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const configFlag = "config"

// Command returns the collector's own command, which runs the built-in config
// when it is given no other.
func (d Distribution) Command() *cobra.Command {
	var watcher startWatcher
	var home Home
	secret := func() (string, error) { return home.Secret() }
	root := otelcol.NewCommand(watcher.addTo(d.settingsAt(DefaultHome, &guard{header: SecretHeader, secret: secret})))
	root.Long = `See what each of Codex's subagents did, how it ended and what it cost. Start with:

  otelcol-codex tree

With no command, it runs an OpenTelemetry Collector. With no --config, that takes
OTLP on localhost, and adds it to the history, without content.`
	for name, usage := range map[string]string{
		configFlag:      "a config `file`, or yaml:TEXT; several are merged in order",
		"set":           "one setting over the config, as `path.to.key=value`",
		"feature-gates": "the `gates` to turn on, or with - off; the command featuregate lists them",
	} {
		flag := root.Flags().Lookup(name)
		flag.Usage = usage
		flag.DefValue = ""
	}
	var bare bool
	// `validate` and `print-config` share the flag.
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		flag := cmd.Flags().Lookup(configFlag)
		bare = flag != nil && !flag.Changed
		if bare {
			return flag.Value.Set(ConfigURI)
		}
		return nil
	}
	runCollector := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !strings.Contains(cmd.Flags().Lookup(configFlag).Value.String(), ConfigURI) {
			return runCollector(cmd, args)
		}
		var err error
		home, err = DefaultHome()
		if err != nil {
			return err
		}
		owner, err := home.claim()
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(cmd.Context())
		var chores sync.WaitGroup
		endOutage := home.beginOutage(ctx, cmd.ErrOrStderr())
		begin := sync.OnceFunc(func() {
			endOutage()
			chores.Go(func() { owner.keep(ctx) })
			chores.Go(func() { home.importInBackground(ctx, cmd.ErrOrStderr()) })
		})
		watcher.listening = func(receiver launch.Receiver) {
			owner.publish(receiver)
			if bare {
				home.greet(cmd.OutOrStdout(), receiver)
			}
			begin()
		}
		err = runCollector(cmd, args)
		stop()
		chores.Wait()
		return errors.Join(watcher.explain(err), owner.release())
	}
	return root
}

// greet gives the lines for Codex's config, unless `setup` has written them.
func (h Home) greet(out io.Writer, receiver launch.Receiver) {
	fmt.Fprintln(out, "\nReady. OTLP/HTTP is at", cmp.Or(receiver.HTTP, "no address")+", and gRPC at", cmp.Or(receiver.GRPC, "none"))
	isSetUp := exists(h.secret()) || exists(h.addressFile())
	if !isSetUp && receiver.GRPC != "" {
		exporter := receiver.Exporter(launch.Logs, launch.GRPC)
		lines := launch.ConfigLines(launch.Exporters{launch.Logs: exporter, launch.Traces: exporter})
		fmt.Fprintf(out, linesToPaste, lines, launch.RestartServerCommand)
	}
	fmt.Fprintf(out, nextStep, terminal.Printable(string(h)))
}

const linesToPaste = `
Run ` + "`otelcol-codex setup --no-service`" + `, or put this in Codex's config.toml (~/.codex/config.toml):

%s
If the Codex TUI has run before, restart its background server:

  %s
`

const nextStep = `
Run Codex, and see its agents with:

  otelcol-codex tree

The history has no content, and is in %s

`

// explain says what to do about a port of the receiver's that is taken.
func (w *startWatcher) explain(err error) error {
	failure, ok := errors.AsType[*net.OpError](err)
	if !ok || !isPortTaken(failure) {
		return err
	}
	_, taken, _ := net.SplitHostPort(failure.Addr.String())
	for protocol, endpoint := range w.endpoints {
		if _, port, _ := net.SplitHostPort(endpoint); port == taken {
			return fmt.Errorf(`another program is listening on %s. Stop it, or choose another port, as in:

  otelcol-codex --set receivers.otlp.protocols.%s.endpoint=127.0.0.1:%d`, endpoint, protocol, otherPort(failure.Addr))
		}
	}
	return err
}

// otherPort suggests 14318 for 4318.
func otherPort(taken net.Addr) int {
	const (
		first = 10_000
		count = 20_000
	)
	if address, ok := taken.(*net.TCPAddr); ok {
		return first + address.Port%count
	}
	return first
}
