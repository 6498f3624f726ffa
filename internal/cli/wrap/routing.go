package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// routing is how a command is started so that its telemetry comes to the private collector.
type routing struct {
	argv, env []string
	// notices say what becomes of the user's own exporters.
	notices []string
	// blind is why Codex's logs, which have the usage, will not come in time.
	blind error
}

// route fails if Codex would send content to a proxy.
func route(ctx context.Context, command launch.Command, config launch.Config, receiver launch.Receiver, headers map[string]string) (r routing, err error) {
	if r.env, err = environment(command.Frontend(), receiver, headers); err != nil {
		return r, err
	}
	if !command.RunsAgents() {
		r.argv = command.Argv(ctx, nil)
		return r, nil
	}
	env, exporters := config.Environment(r.env), launch.Exporters{}
	for _, signal := range launch.Signals() {
		own, _ := config.InEffect(signal, command.Profile())
		exporter, err := redirect(signal, own, config.Enforced(signal), receiver, env)
		if _, leaks := errors.AsType[*launch.ProxyError](err); leaks {
			return r, fmt.Errorf("%w.\nIt is otel.%s in %s that forces HTTP. If `otelcol-codex setup` wrote that, run it again", err, signal.Key(), own.Source)
		}
		switch {
		case err != nil && signal == launch.Logs:
			r.blind = err
			fallthrough
		case err != nil:
			r.notices = append(r.notices, fmt.Sprintf("Codex's %s will not come here: %v", signal, err))
			continue
		case command.SetsExporter(signal):
			r.notices = append(r.notices, fmt.Sprintf("this run's %s do not go where your flag for otel.%s sends them", signal, signal.Key()))
		case own.Sends() && !goesToOwnCollector(signal, own):
			r.notices = append(r.notices, fmt.Sprintf("this run's %s do not go %s, as %s would have it", signal, own.Destination(), own.Source))
		}
		exporters[signal] = exporter
	}
	r.argv, r.blind = command.Argv(ctx, exporters), cmp.Or(r.blind, env.HoldsLogs())
	return r, nil
}

// redirect returns what replaces the user's own exporter, or why nothing can.
func redirect(signal launch.Signal, own, enforced launch.Exporter, to launch.Receiver, env launch.Environment) (launch.Exporter, error) {
	if enforced.IsSet() {
		return enforced, fmt.Errorf("otel.%s is fixed by %s, and sends them %s", signal.Key(), enforced.Source, enforced.Destination())
	}
	exporter := to.Exporter(signal, launch.GRPC)
	// A flag is merged into the table that is there.
	if own.Transport == launch.HTTP {
		exporter = to.Exporter(signal, launch.HTTP)
		exporter.Source, exporter.ClientCertificate = own.Source, own.ClientCertificate
	}
	if err := env.Obstacle(exporter); err != nil {
		return exporter, err
	}
	if err := env.Proxy(exporter); err != nil {
		return exporter, err
	}
	return exporter, env.Overrides(signal.Variable("HEADERS"))
}

// goesToOwnCollector tells an exporter that loses nothing, since wrap writes the same history.
func goesToOwnCollector(signal launch.Signal, exporter launch.Exporter) bool {
	home, err := local.DefaultHome()
	if err != nil {
		return false
	}
	receiver, _ := home.Running()
	return exporter.Headers[local.SecretHeader] != "" || receiver.Gets(signal, exporter)
}
