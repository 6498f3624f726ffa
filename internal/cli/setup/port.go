package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

type port uint16

const (
	defaultPort port = 4318
	// minPort and the one below it need no privilege.
	minPort = 1025
)

func (p port) address() string { return "127.0.0.1:" + strconv.Itoa(int(p)) }

// portOf returns 0 unless the URL is on this machine's loopback.
func portOf(endpoint string) port {
	parsed, err := url.Parse(endpoint)
	if err != nil || !(launch.Exporter{Endpoint: endpoint}).IsLoopback() {
		return 0
	}
	number, _ := strconv.ParseUint(parsed.Port(), 10, 16) // 0 for what is no port
	return port(number)
}

// ports is where the collector listens on loopback.
type ports struct{ http, grpc port }

// withGRPCBelow returns the pair that --port names.
func (p port) withGRPCBelow() ports { return ports{p, p - 1} }

func (p ports) receiver() launch.Receiver {
	return launch.Receiver{HTTP: "http://" + p.http.address(), GRPC: "http://" + p.grpc.address()}
}

// flags make the built-in collector listen there.
func (p ports) flags() []string {
	if p == defaultPort.withGRPCBelow() {
		return nil
	}
	const set = "--set=receivers.otlp.protocols."
	return []string{set + "http.endpoint=" + p.http.address(), set + "grpc.endpoint=" + p.grpc.address()}
}

// choosePorts never returns another program's port, to which Codex would send its tools' output.
func (o options) choosePorts(ctx context.Context, home local.Home, config codexConfig) (ports, error) {
	receiver, running := home.Running()
	own := ports{portOf(receiver.HTTP), portOf(receiver.GRPC)}
	if own.http != 0 && cmp.Or(port(o.port), own.http) == own.http {
		if own.grpc == 0 && o.noService {
			return own, errors.New("the collector that is running has not said where it takes gRPC. Start it again, with this release and with gRPC on")
		}
		return ports{own.http, cmp.Or(own.grpc, own.http-1)}, nil
	}
	chosen := cmp.Or(port(o.port), config.addedPort(), defaultPort).withGRPCBelow()
	for _, p := range []port{chosen.http, chosen.grpc} {
		if running && !o.noService && (p == own.http || p == own.grpc) {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.address())
		if err == nil {
			err = listener.Close()
		}
		if err != nil {
			return chosen, fmt.Errorf("the collector cannot have port %d (%w). Choose another, as in: otelcol-codex setup --port 14318", p, err)
		}
	}
	return chosen, nil
}
