// Package local runs the built-in config: as the user's own collector, and
// privately inside the commands that need a pipeline for a moment.
package local

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/otelcol"
	"go.uber.org/zap"
)

// ConfigURI is the built-in config, as an argument of --config.
const ConfigURI = scheme + ":config"

const scheme = "builtin"

// protocolsKey is where the built-in receiver's settings are.
const protocolsKey = "receivers::otlp::protocols::"

var protocols = []string{"http", "grpc"}

// Distribution is the collector's components with the text of its built-in config.
type Distribution struct {
	Settings otelcol.CollectorSettings
	Config   []byte
	// Prices are those of each connector in a run of the built-in config.
	Prices Prices
}

// builtin is the provider of ConfigURI, and of the paths and addresses that it refers to as
// ${builtin:NAME}. As a converter it then adds what a file that is merged over
// the config would displace or lack: the receiver's guard, and the files of prices.
type builtin struct {
	Distribution
	home func() (Home, error)
	// config is nil until it has been asked for.
	config *confmap.Conf
	// logger is told of each change to the config.
	logger *zap.Logger
}

// settingsAt returns collector settings in which the built-in config is under the folder that home gives.
func (d Distribution) settingsAt(home func() (Home, error), g *guard) otelcol.CollectorSettings {
	b := &builtin{Distribution: d, home: home}
	settings := withExtension(d.Settings, b, guardType, func(set extension.Settings) extension.Extension {
		g.logger = set.Logger
		return g
	})
	resolver := &settings.ConfigProviderSettings.ResolverSettings
	resolver.ProviderFactories = append(slices.Clip(resolver.ProviderFactories),
		confmap.NewProviderFactory(func(set confmap.ProviderSettings) confmap.Provider {
			b.logger = set.Logger
			return b
		}))
	return settings
}

func (*builtin) Scheme() string { return scheme }

func (*builtin) Shutdown(context.Context) error { return nil }

func (b *builtin) Retrieve(_ context.Context, uri string, reload confmap.WatcherFunc) (*confmap.Retrieved, error) {
	if uri == ConfigURI {
		retrieved, err := confmap.NewRetrievedFromYAML(b.Config)
		if err == nil {
			b.config, err = retrieved.AsConf()
		}
		return retrieved, err
	}
	home, err := b.home()
	if err != nil {
		return nil, err
	}
	switch strings.TrimPrefix(uri, scheme+":") {
	case "state":
		return confmap.NewRetrieved(home.state())
	case "history":
		return confmap.NewRetrieved(home.History())
	case "grpc_address":
		address, err := home.Address()
		if err != nil {
			return nil, err
		}
		return confmap.NewRetrieved(address.GRPC.String())
	case "http_address":
		return retrieveHTTPAddress(home, reload)
	}
	return nil, fmt.Errorf("unknown built-in value %q; the built-in config is %q", uri, ConfigURI)
}

// retrieveHTTPAddress has the collector load its config again when `setup` changes the address.
func retrieveHTTPAddress(home Home, reload confmap.WatcherFunc) (*confmap.Retrieved, error) {
	address, err := home.Address()
	if err != nil {
		return nil, err
	}
	stop := home.watchAddress(address, func() { reload(&confmap.ChangeEvent{}) })
	return confmap.NewRetrieved(address.HTTP.String(), confmap.WithRetrievedClose(func(context.Context) error {
		stop()
		return nil
	}))
}

func (b *builtin) Convert(_ context.Context, config *confmap.Conf) error {
	if b.config == nil {
		return nil
	}
	changes := enabling(config, guardType)
	for _, protocol := range protocols {
		if config.Get(protocolsKey+protocol) != nil {
			key := protocolsKey + protocol + "::middlewares"
			others, _ := config.Get(key).([]any)
			changes[key] = append([]any{map[string]any{"id": guardType.String()}}, others...)
		}
	}
	files := b.Prices.files()
	connectors, _ := config.Get("connectors").(map[string]any)
	for id := range connectors {
		kind, _, _ := strings.Cut(id, "/")
		if key := "connectors::" + id + "::price_files"; kind == "agent_trace" && !config.IsSet(key) {
			changes[key] = map[string]any{"own": files.Own, "downloaded": files.Downloaded}
		}
	}
	if err := config.Merge(confmap.NewFromStringMap(changes)); err != nil {
		return err
	}
	b.logger.Info("Added the receiver's guard and the files of prices to the built-in config.",
		zap.Strings("settings", slices.Sorted(maps.Keys(changes))))
	if hasReader(config, b.config) {
		return nil
	}
	b.logger.Info("Took spawn_link and agent_trace out of the built-in config, as no exporter reads them. The history needs neither.")
	return dropUnread(config)
}

// withExtension adds an extension that has no settings, and the converter that enables it.
func withExtension(settings otelcol.CollectorSettings, converter confmap.Converter, kind component.Type,
	create func(extension.Settings) extension.Extension,
) otelcol.CollectorSettings {
	resolver := &settings.ConfigProviderSettings.ResolverSettings
	resolver.ConverterFactories = append(slices.Clip(resolver.ConverterFactories),
		confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return converter }))
	stock := settings.Factories
	settings.Factories = func() (otelcol.Factories, error) {
		factories, err := stock()
		if err == nil {
			factories.Extensions[kind] = extension.NewFactory(kind, func() component.Config { return &struct{}{} },
				func(_ context.Context, set extension.Settings, _ component.Config) (extension.Extension, error) {
					return create(set), nil
				}, component.StabilityLevelAlpha)
		}
		return factories, err
	}
	return settings
}

// enabling returns the changes to a config that start such an extension.
func enabling(config *confmap.Conf, kind component.Type) map[string]any {
	extensions, _ := config.Get("service::extensions").([]any)
	return map[string]any{"extensions::" + kind.String(): nil, "service::extensions": append(extensions, kind.String())}
}
