package otelenv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configcompression"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"
	"golang.org/x/net/http/httpguts"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// Signal is a kind of telemetry, as the variables' names spell it.
type Signal string

// The signals that the commands send.
const (
	Logs   Signal = "LOGS"
	Traces Signal = "TRACES"
)

const (
	protocolProtobuf = "http/protobuf"
	protocolJSON     = "http/json"
	protocolGRPC     = "grpc"

	defaultTimeout = 10 * time.Second
)

// variable names the one that decides a setting: the signal's own, if it is set.
func (s Signal) variable(setting string) string {
	if own := ExporterPrefix + string(s) + "_" + setting; get(own) != "" {
		return own
	}
	return ExporterPrefix + setting
}

func (s Signal) get(setting string) string { return get(s.variable(setting)) }

// HasEndpoint tells whether the user has said where the signal goes.
func (s Signal) HasEndpoint() bool { return s.get("ENDPOINT") != "" }

// Destination is where the standard variables send a signal.
type Destination struct {
	// Host names it in messages.
	Host    string
	factory exporter.Factory
	config  component.Config
}

// Destination reads the variables. Without any, it is OTLP/HTTP on this machine.
// headersFor, unless nil, gives more headers for the endpoint that they name.
func (s Signal) Destination(headersFor func(launch.Exporter) map[string]string) (Destination, error) {
	return s.DestinationOr(launch.Receiver{HTTP: "http://127.0.0.1:4318", GRPC: "http://127.0.0.1:4317"}, headersFor)
}

// DestinationOr is Destination with another receiver for the case that no variable names one.
func (s Signal) DestinationOr(fallback launch.Receiver, headersFor func(launch.Exporter) map[string]string) (Destination, error) {
	protocol := cmp.Or(s.get("PROTOCOL"), protocolProtobuf)
	if protocol != protocolProtobuf && protocol != protocolJSON && protocol != protocolGRPC {
		return Destination{}, fmt.Errorf("%s is %q, not %s, %s or %s",
			s.variable("PROTOCOL"), protocol, protocolProtobuf, protocolJSON, protocolGRPC)
	}
	endpoint, err := s.endpoint(protocol, fallback)
	if err != nil {
		return Destination{}, err
	}
	client, err := s.client()
	if err != nil {
		return Destination{}, err
	}
	target := launch.Exporter{Transport: launch.HTTP, Endpoint: endpoint.String()}
	if protocol == protocolGRPC {
		target.Transport = launch.GRPC
	}
	if headersFor != nil {
		target.Headers = headersFor(target)
	}
	return client.to(target, protocol)
}

// Loopback returns the destination of one of Codex's exporters to this machine, whose certificate is not checked.
func Loopback(target launch.Exporter) (Destination, error) {
	c := client{
		timeout: defaultTimeout,
		tls:     configtls.ClientConfig{InsecureSkipVerify: target.IsLoopback()},
	}
	return c.to(target, protocolProtobuf)
}

func (c client) to(target launch.Exporter, protocol string) (Destination, error) {
	endpoint, err := url.Parse(target.Endpoint)
	if err != nil {
		return Destination{}, err
	}
	for name, value := range target.Headers {
		c.headers.Set(name, configopaque.String(value))
	}
	if target.Transport == launch.GRPC {
		return c.overGRPC(endpoint), nil
	}
	return c.overHTTP(endpoint, protocol), nil
}

func (s Signal) endpoint(protocol string, fallback launch.Receiver) (*url.URL, error) {
	text := s.get("ENDPOINT")
	switch {
	case protocol != protocolGRPC:
		text = cmp.Or(text, fallback.HTTP)
	case text == "":
		text = fallback.GRPC
	case strings.Contains(text, "://"):
	case strings.EqualFold(s.get("INSECURE"), "true"):
		text = "http://" + text
	default:
		text = "https://" + text
	}
	endpoint, err := url.Parse(text)
	if err != nil || !isHTTP(endpoint) {
		return nil, fmt.Errorf("%s is not a URL that starts with http:// or https://", s.variable("ENDPOINT"))
	}
	if s.variable("ENDPOINT") == ExporterPrefix+"ENDPOINT" {
		endpoint = endpoint.JoinPath("v1", strings.ToLower(string(s)))
	}
	return endpoint, nil
}

// client has the settings that both transports take.
type client struct {
	headers     configopaque.MapList
	compression configcompression.Type
	timeout     time.Duration
	tls         configtls.ClientConfig
}

func (s Signal) client() (client, error) {
	c := client{timeout: defaultTimeout, tls: configtls.NewDefaultClientConfig()}
	c.tls.CAFile = s.get("CERTIFICATE")
	c.tls.CertFile = s.get("CLIENT_CERTIFICATE")
	c.tls.KeyFile = s.get("CLIENT_KEY")

	headers, err := pairs(s.variable("HEADERS"))
	if err != nil {
		return c, err
	}
	for i, header := range headers {
		if !httpguts.ValidHeaderFieldName(header.Key) || !httpguts.ValidHeaderFieldValue(header.Value) {
			return c, fmt.Errorf("%s: entry %d has a character that no header can hold", s.variable("HEADERS"), i+1)
		}
		c.headers.Set(header.Key, configopaque.String(header.Value))
	}

	switch compression := s.get("COMPRESSION"); compression {
	case "", "none":
	case "gzip":
		c.compression = configcompression.TypeGzip
	default:
		return c, fmt.Errorf("%s is %q, not gzip or none", s.variable("COMPRESSION"), compression)
	}

	if text := s.get("TIMEOUT"); text != "" {
		milliseconds, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return c, fmt.Errorf("%s is %q, not a number of milliseconds", s.variable("TIMEOUT"), text)
		}
		c.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	return c, nil
}

func (c client) overHTTP(endpoint *url.URL, protocol string) Destination {
	factory := otlphttpexporter.NewFactory()
	config := factory.CreateDefaultConfig().(*otlphttpexporter.Config)
	config.QueueConfig = configoptional.None[exporterhelper.QueueBatchConfig]()
	config.RetryConfig.Enabled = false
	config.LogsEndpoint = endpoint.String()
	config.TracesEndpoint = endpoint.String()
	if protocol == protocolJSON {
		config.Encoding = otlphttpexporter.EncodingJSON
	}
	http := &config.ClientConfig
	http.Headers = c.headers
	http.Compression = c.compression
	http.Timeout = c.timeout
	http.TLS = c.tls
	return Destination{Host: endpoint.Host, factory: factory, config: config}
}

func (c client) overGRPC(endpoint *url.URL) Destination {
	factory := otlpexporter.NewFactory()
	config := factory.CreateDefaultConfig().(*otlpexporter.Config)
	config.QueueConfig = configoptional.None[exporterhelper.QueueBatchConfig]()
	config.RetryConfig.Enabled = false
	config.TimeoutConfig.Timeout = c.timeout
	if endpoint.Scheme == "http" {
		c.tls = configtls.ClientConfig{Insecure: true}
	}
	grpc := &config.ClientConfig
	grpc.Endpoint = endpoint.Host
	grpc.Headers = c.headers
	grpc.Compression = c.compression
	grpc.TLS = c.tls
	return Destination{Host: endpoint.Host, factory: factory, config: config}
}

// SendLogs makes one attempt.
func (d Destination) SendLogs(ctx context.Context, logs plog.Logs) error {
	client, err := d.factory.CreateLogs(ctx, d.Settings(zap.NewNop()), d.config)
	if err == nil {
		err = client.Start(ctx, NoHost{})
	}
	if err != nil {
		return err
	}
	return errors.Join(client.ConsumeLogs(ctx, logs), client.Shutdown(ctx))
}

// Traces returns a started exporter that makes one attempt in each call. Spans
// that the backend rejects within a success are only logged.
func (d Destination) Traces(ctx context.Context, logger *zap.Logger) (exporter.Traces, error) {
	traces, err := d.factory.CreateTraces(ctx, d.Settings(logger), d.config)
	if err != nil {
		return nil, err
	}
	return traces, traces.Start(ctx, NoHost{})
}

// Settings returns those of an exporter that runs outside a collector.
func (d Destination) Settings(logger *zap.Logger) exporter.Settings {
	return exporter.Settings{
		ID:        component.NewID(d.factory.Type()),
		BuildInfo: component.BuildInfo{Description: "otelcol-codex"},
		TelemetrySettings: component.TelemetrySettings{
			Logger:         logger,
			TracerProvider: tracenoop.NewTracerProvider(),
			MeterProvider:  metricnoop.NewMeterProvider(),
			Resource:       pcommon.NewResource(),
		},
	}
}

// NoHost starts a component outside a collector.
type NoHost struct{}

// GetExtensions returns none.
func (NoHost) GetExtensions() map[component.ID]component.Component { return nil }

func isHTTP(address *url.URL) bool {
	hasScheme := address.Scheme == "http" || address.Scheme == "https"
	return hasScheme && address.Host != ""
}
