package local

import (
	"context"
	"net"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/otelcol"
)

var watcherType = component.MustNewType("start_watcher")

// startWatcher learns where the OTLP receiver listens, and when. As a converter
// it reads the final config, and adds itself to that as an extension, which the
// Collector tells when every receiver has started.
type startWatcher struct {
	component.StartFunc
	component.ShutdownFunc
	// listening gets the base URL of OTLP/HTTP, or "" if that is off. While it is nil, the watcher does nothing.
	listening func(url string)
	// endpoints is by protocol.
	endpoints map[string]string
	scheme    string
}

func (w *startWatcher) addTo(settings otelcol.CollectorSettings) otelcol.CollectorSettings {
	resolver := &settings.ConfigProviderSettings.ResolverSettings
	resolver.ConverterFactories = append(slices.Clip(resolver.ConverterFactories),
		confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return w }))
	stock := settings.Factories
	settings.Factories = func() (otelcol.Factories, error) {
		factories, err := stock()
		if err == nil && w.listening != nil {
			factories.Extensions[watcherType] = extension.NewFactory(watcherType, func() component.Config { return &struct{}{} },
				func(context.Context, extension.Settings, component.Config) (extension.Extension, error) {
					return w, nil
				},
				component.StabilityLevelAlpha)
		}
		return factories, err
	}
	return settings
}

// Convert implements confmap.Converter.
func (w *startWatcher) Convert(ctx context.Context, config *confmap.Conf) error {
	if w.listening == nil {
		return nil
	}
	const protocols = "receivers::otlp::protocols::"
	extensions, _ := config.Get("service::extensions").([]any)
	changes := map[string]any{
		"extensions::" + watcherType.String(): nil,
		"service::extensions":                 append(extensions, watcherType.String()),
	}
	w.endpoints, w.scheme = map[string]string{}, "http"
	for _, protocol := range []string{"http", "grpc"} {
		w.endpoints[protocol], _ = config.Get(protocols + protocol + "::endpoint").(string)
	}
	if config.IsSet(protocols + "http::tls::cert_file") {
		w.scheme = "https"
	}
	// The receiver would not tell which port it got.
	if host, anyPort := strings.CutSuffix(w.endpoints["http"], ":0"); anyPort {
		free, err := FreeAddress(ctx)
		if err != nil {
			return err
		}
		w.endpoints["http"] = host + free[strings.LastIndexByte(free, ':'):]
		changes[protocols+"http::endpoint"] = w.endpoints["http"]
	}
	return config.Merge(confmap.NewFromStringMap(changes))
}

// Ready implements extensioncapabilities.PipelineWatcher.
func (w *startWatcher) Ready() error {
	w.listening(w.url())
	return nil
}

// NotReady implements extensioncapabilities.PipelineWatcher.
func (*startWatcher) NotReady() error { return nil }

func (w *startWatcher) url() string {
	host, port, err := net.SplitHostPort(w.endpoints["http"])
	if err != nil {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return w.scheme + "://" + net.JoinHostPort(host, port)
}
