package setup

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// port is where the collector takes OTLP/HTTP on loopback. It takes gRPC on the one below.
type port uint16

const (
	defaultPort port = 4318
	// minPort and the one below it need no privilege.
	minPort = 1025
)

func (p port) address() string { return "127.0.0.1:" + strconv.Itoa(int(p)) }

func (p port) url() string { return "http://" + p.address() }

func (p port) grpc() port { return p - 1 }

// flags make the built-in collector listen there.
func (p port) flags() []string {
	if p == defaultPort {
		return nil
	}
	const set = "--set=receivers.otlp.protocols."
	return []string{set + "http.endpoint=" + p.address(), set + "grpc.endpoint=" + p.grpc().address()}
}

// portOf returns 0 unless the URL is on this machine's loopback.
func portOf(endpoint string) port {
	parsed, err := url.Parse(endpoint)
	if err != nil || !slices.Contains([]string{"127.0.0.1", "localhost"}, parsed.Hostname()) {
		return 0
	}
	number, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil {
		return 0
	}
	return port(number)
}

// receives tells whether an exporter sends its signal to this port's collector.
func (p port) receives(signal launch.Signal, exporter launch.Exporter) bool {
	if exporter.GRPC {
		return portOf(exporter.Endpoint) == p.grpc()
	}
	endpoint, err := url.Parse(exporter.Endpoint)
	return err == nil && portOf(exporter.Endpoint) == p && endpoint.Path == signal.Endpoint("")
}

// choosePort never returns another program's port, to which Codex would send its tools' output.
func choosePort(ctx context.Context, home local.Home, asked uint16, config codexConfig) (port, error) {
	runningURL, _ := home.Running()
	own := portOf(runningURL)
	chosen := cmp.Or(port(asked), own, config.addedPort(), defaultPort)
	if chosen == own {
		return chosen, nil
	}
	for _, p := range []port{chosen, chosen.grpc()} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.address())
		if err == nil {
			err = listener.Close()
		}
		if err != nil {
			return 0, fmt.Errorf("the collector cannot have port %d (%w). Choose another, as in: otelcol-codex setup --port 14318", p, err)
		}
	}
	return chosen, nil
}
