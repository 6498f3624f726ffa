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
func route(ctx context.Context, command launch.Command, config launch.Config, to destination) (routing, error) {
	variables, err := environment(command.Frontend(), to.Receiver, to.headers)
	if err != nil {
		return routing{}, err
	}
	r := routing{env: variables}
	if !command.RunsAgents() {
		r.argv = command.Argv(ctx, nil)
		return r, nil
	}
	env := config.Environment(variables)
	exporters := launch.Exporters{}
	for _, signal := range launch.Signals() {
		own, _ := config.InEffect(signal, command.Profile())
		exporter, err := to.redirect(signal, own, config.Enforced(signal), env)
		if _, leaks := errors.AsType[*launch.ProxyError](err); leaks {
			return r, fmt.Errorf("%w.\n%s", err, whyHTTP(signal, own))
		}
		if err != nil {
			// An exporter that Codex cannot make takes the other one with it.
			if signal == launch.Logs || errors.Is(err, errNoGRPC) {
				r.blind = cmp.Or(r.blind, err)
			}
			r.notices = append(r.notices, fmt.Sprintf("Codex's %s will not come here: %v", signal, err))
			continue
		}
		switch {
		case command.SetsExporter(signal):
			notice := fmt.Sprintf("this run's %s do not go where your flag for otel.%s sends them", signal, signal.Key())
			r.notices = append(r.notices, notice)
		case own.Sends() && !goesToOwnCollector(signal, own):
			notice := fmt.Sprintf("this run's %s do not go %s, as %s would have it", signal, own.Destination(), own.Source)
			r.notices = append(r.notices, notice)
		}
		exporters[signal] = exporter
	}
	r.argv = command.Argv(ctx, exporters)
	r.blind = cmp.Or(r.blind, env.HoldsLogs())
	return r, nil
}

// destination is the private collector, and how Codex can reach it.
type destination struct {
	launch.Receiver
	headers   map[string]string
	lacksGRPC bool
}

var errNoGRPC = errors.New("this machine lacks the root certificates that Codex needs for gRPC")

// redirect returns what replaces the user's own exporter, or why nothing can.
func (d destination) redirect(signal launch.Signal, own, enforced launch.Exporter, env launch.Environment) (launch.Exporter, error) {
	if enforced.IsSet() {
		return enforced, fmt.Errorf("otel.%s is fixed by %s, and sends them %s", signal.Key(), enforced.Source, enforced.Destination())
	}
	// A flag is merged into the table that is there, so it cannot change the transport.
	exporter := d.Exporter(signal, launch.GRPC)
	switch {
	case own.Transport == launch.HTTP:
		exporter = d.Exporter(signal, launch.HTTP)
		exporter.Source = own.Source
		exporter.ClientCertificate = own.ClientCertificate
	case d.lacksGRPC && own.Transport == launch.GRPC:
		return own, fmt.Errorf("otel.%s in %s forces gRPC, and %w", signal.Key(), own.Source, errNoGRPC)
	case d.lacksGRPC:
		exporter = d.Exporter(signal, launch.HTTP)
	}
	return exporter, cmp.Or(env.Obstacle(exporter), env.Proxy(exporter), env.Overrides(signal.Variable("HEADERS")))
}

func whyHTTP(signal launch.Signal, own launch.Exporter) string {
	if own.Transport != launch.HTTP {
		return "Or install root certificates, without which Codex cannot use gRPC"
	}
	return fmt.Sprintf("It is otel.%s in %s that forces HTTP. If `otelcol-codex setup` wrote that, run it again", signal.Key(), own.Source)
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
