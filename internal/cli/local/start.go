package local

import (
	"context"
	"net"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/otelcol"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

var watcherType = component.MustNewType("start_watcher")

// startWatcher learns where the OTLP receiver listens, and when. As a converter
// it reads the final config, and adds itself to that as an extension, which the
// Collector tells when every receiver has started.
type startWatcher struct {
	component.StartFunc
	component.ShutdownFunc
	// While listening is nil, the watcher does nothing.
	listening func(launch.Receiver)
	// endpoints and urls are by protocol.
	endpoints, urls map[string]string
}

func (w *startWatcher) addTo(settings otelcol.CollectorSettings) otelcol.CollectorSettings {
	return withExtension(settings, w, watcherType, func(extension.Settings) extension.Extension { return w })
}

// Convert implements confmap.Converter.
func (w *startWatcher) Convert(ctx context.Context, config *confmap.Conf) error {
	if w.listening == nil {
		return nil
	}
	changes := enabling(config, watcherType)
	w.endpoints = map[string]string{}
	w.urls = map[string]string{}
	for _, protocol := range protocols {
		key := protocolsKey + protocol
		endpoint, _ := config.Get(key + "::endpoint").(string)
		// The receiver would not tell which port it got.
		if host, anyPort := strings.CutSuffix(endpoint, ":0"); anyPort {
			free, err := FreeAddress(ctx)
			if err != nil {
				return err
			}
			endpoint = host + free[strings.LastIndexByte(free, ':'):]
			changes[key+"::endpoint"] = endpoint
		}
		w.endpoints[protocol] = endpoint
		w.urls[protocol] = baseURL(endpoint, config.IsSet(key+"::tls::cert_file"))
	}
	return config.Merge(confmap.NewFromStringMap(changes))
}

// Ready implements extensioncapabilities.PipelineWatcher.
func (w *startWatcher) Ready() error {
	w.listening(launch.Receiver{HTTP: w.urls["http"], GRPC: w.urls["grpc"]})
	return nil
}

// NotReady implements extensioncapabilities.PipelineWatcher.
func (*startWatcher) NotReady() error { return nil }

func baseURL(endpoint string, secure bool) string {
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if secure {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
