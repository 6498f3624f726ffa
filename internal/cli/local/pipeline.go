package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/otelcol"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// Pipeline is a private run of the built-in config.
type Pipeline struct {
	Receiver launch.Receiver
	// Headers has the secret that a sender needs.
	Headers   map[string]string
	collector *otelcol.Collector
	done      chan error
}

// Start runs the built-in config in this process, under home and on free
// loopback ports. It logs only errors and handles no signal. Each overlay is
// YAML that is merged over the config. Only the history writes to home.
func (d Distribution) Start(ctx context.Context, home Home, overlays ...string) (*Pipeline, error) {
	// A free port is not reserved, so it can be taken before the receiver listens on it.
	const maxTries = 5
	for tried := 1; ; tried++ {
		pipeline, err := d.startOnFreePorts(ctx, home, overlays)
		if tried == maxTries || !isPortTaken(err) {
			return pipeline, err
		}
	}
}

func isPortTaken(err error) bool {
	const wsaeaddrinuse = syscall.Errno(10048) // Windows never returns the EADDRINUSE that Go defines for it.
	return errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaeaddrinuse)
}

func (d Distribution) startOnFreePorts(ctx context.Context, home Home, overlays []string) (*Pipeline, error) {
	httpAddress, httpErr := FreeAddress(ctx)
	grpcAddress, grpcErr := FreeAddress(ctx)
	if err := errors.Join(httpErr, grpcErr); err != nil {
		return nil, err
	}
	secret := rand.Text()
	settings := d.settingsAt(func() (Home, error) { return home, nil },
		&guard{header: runHeader, secret: func() (string, error) { return secret, nil }})
	settings.DisableGracefulShutdown = true
	settings.SkipSettingGRPCLogger = true
	uris := []string{ConfigURI, "yaml:" + fmt.Sprintf(privateOverlay, httpAddress, grpcAddress)}
	for _, overlay := range overlays {
		uris = append(uris, "yaml:"+overlay)
	}
	settings.ConfigProviderSettings.ResolverSettings.URIs = uris
	collector, err := otelcol.NewCollector(settings)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{
		Receiver:  launch.Receiver{HTTP: "http://" + httpAddress, GRPC: "http://" + grpcAddress},
		Headers:   map[string]string{runHeader: secret},
		collector: collector,
		done:      make(chan error, 1),
	}
	go func() { p.done <- collector.Run(context.WithoutCancel(ctx)) }()
	for collector.GetState() != otelcol.StateRunning {
		select {
		case err := <-p.done:
			return nil, errors.Join(errors.New("the private collector did not start"), err)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return p, nil
}

// privateOverlay leaves storage out, so that shutdown closes open turns.
const privateOverlay = `
receivers:
  otlp: {protocols: {http: {endpoint: %q}, grpc: {endpoint: %q}}}
processors:
  spawn_link: {storage: null}
connectors:
  agent_trace: {storage: null}
service:
  extensions: []
  telemetry: {logs: {level: error}}
`

// Exporter returns one that the pipeline takes records from.
func (p *Pipeline) Exporter() launch.Exporter {
	return launch.Exporter{Transport: launch.GRPC, Endpoint: p.Receiver.GRPC, Headers: p.Headers}
}

// Stop flushes the pipeline and waits for it to end.
func (p *Pipeline) Stop() error {
	p.collector.Shutdown()
	return <-p.done
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}
