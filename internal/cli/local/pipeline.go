// Package local runs the built-in config: as the user's own collector, and
// privately inside the commands that need a pipeline for a moment.
package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/otelcol"
)

// ConfigURI is the built-in config, as an argument of --config.
const ConfigURI = scheme + ":config"

const scheme = "builtin"

// Distribution is the collector's components with the text of its built-in config.
type Distribution struct {
	Settings otelcol.CollectorSettings
	Config   []byte
	// Prices is where ${builtin:prices} comes from.
	Prices Prices
}

// SettingsAt returns collector settings in which ConfigURI, and the paths
// that it refers to as ${builtin:NAME}, resolve under the folder that home gives.
func (d Distribution) SettingsAt(home func() (Home, error)) otelcol.CollectorSettings {
	settings := d.Settings
	resolver := &settings.ConfigProviderSettings.ResolverSettings
	resolver.ProviderFactories = append(slices.Clip(resolver.ProviderFactories),
		confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider {
			return provider{config: d.Config, prices: d.Prices, home: home}
		}))
	return settings
}

type provider struct {
	config []byte
	prices Prices
	home   func() (Home, error)
}

func (provider) Scheme() string { return scheme }

func (provider) Shutdown(context.Context) error { return nil }

func (p provider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	if uri == ConfigURI {
		return confmap.NewRetrievedFromYAML(p.config)
	}
	home, err := p.home()
	if err != nil {
		return nil, err
	}
	switch strings.TrimPrefix(uri, scheme+":") {
	case "state":
		return confmap.NewRetrieved(home.state())
	case "prices":
		return p.prices.retrieve()
	case "history":
		return confmap.NewRetrieved(home.History())
	}
	return nil, fmt.Errorf("unknown built-in value %q; the built-in config is %q", uri, ConfigURI)
}

// Pipeline is a private run of the built-in config.
type Pipeline struct {
	// URL is the base of its OTLP/HTTP endpoint.
	URL string
	// GRPCAddress is the host and port of its OTLP/gRPC endpoint.
	GRPCAddress string
	collector   *otelcol.Collector
	done        chan error
}

// Start runs the built-in config in this process, under home and on free
// loopback ports. It logs only errors and handles no signal. Each overlay is
// YAML that is merged over the config.
func (d Distribution) Start(ctx context.Context, home Home, overlays ...string) (*Pipeline, error) {
	if err := home.Prepare(); err != nil {
		return nil, err
	}
	// A free port is not reserved, so it can be taken before the receiver listens on it.
	const maxTries = 5
	for tried := 1; ; tried++ {
		pipeline, err := d.startOnFreePorts(ctx, home, overlays)
		if tried == maxTries || !errors.Is(err, syscall.EADDRINUSE) {
			return pipeline, err
		}
	}
}

func (d Distribution) startOnFreePorts(ctx context.Context, home Home, overlays []string) (*Pipeline, error) {
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	grpcAddress, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	settings := d.SettingsAt(func() (Home, error) { return home, nil })
	settings.DisableGracefulShutdown = true
	settings.SkipSettingGRPCLogger = true
	uris := []string{ConfigURI, "yaml:" + fmt.Sprintf(privateOverlay, address, grpcAddress)}
	for _, overlay := range overlays {
		uris = append(uris, "yaml:"+overlay)
	}
	settings.ConfigProviderSettings.ResolverSettings.URIs = uris
	collector, err := otelcol.NewCollector(settings)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{URL: "http://" + address, GRPCAddress: grpcAddress, collector: collector, done: make(chan error, 1)}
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
  otlp/private:
    protocols:
      http: {endpoint: %q, max_request_body_size: 268435456}
      grpc: {endpoint: %q, max_recv_msg_size_mib: 256}
processors:
  spawn_link: {storage: null}
connectors:
  agent_trace: {storage: null}
service:
  extensions: []
  telemetry: {logs: {level: error}}
  pipelines:
    logs: {receivers: [otlp/private]}
    traces: {receivers: [otlp/private]}
`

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
