package launch

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Signal is what one of Codex's exporters sends.
type Signal string

// The signals.
const (
	Logs   Signal = "logs"
	Traces Signal = "traces"
)

// Signals lists them.
func Signals() []Signal { return []Signal{Logs, Traces} }

// Key is the name of the signal's exporter in the table [otel].
func (s Signal) Key() string {
	if s == Logs {
		return "exporter"
	}
	return "trace_exporter"
}

// Variable is the name of a standard exporter variable for this signal alone.
func (s Signal) Variable(setting string) string {
	return exporterPrefix + strings.ToUpper(string(s)) + "_" + setting
}

// Transport is the kind of an exporter.
type Transport string

// The transports that can reach a collector. Codex has others, such as "none".
const (
	// GRPC never goes through a proxy.
	GRPC Transport = "otlp-grpc"
	HTTP Transport = "otlp-http"
)

// gateway sends to an organization's managed gateway for models.
const gateway Transport = "gateway"

// IsOTLP reports whether it is one of the two.
func (t Transport) IsOTLP() bool { return t == GRPC || t == HTTP }

// Exporter is a setting for one signal. The zero Exporter is one that is not set.
type Exporter struct {
	// Source is the file that has the setting, or a name for its layer.
	Source    string
	Transport Transport
	Endpoint  string
	Headers   map[string]string
	// ClientCertificate makes an HTTP exporter refuse any endpoint but HTTPS.
	ClientCertificate bool
}

// IsSet reports whether some layer has the setting.
func (e Exporter) IsSet() bool { return e.Transport != "" }

// Sends reports whether it exports anywhere.
func (e Exporter) Sends() bool { return e.Transport.IsOTLP() || e.Transport == gateway }

// IsLoopback reports whether it sends to this machine.
func (e Exporter) IsLoopback() bool { return LoopbackAddress(e.Endpoint).IsValid() }

// Destination says where it sends, without the parts of a URL that may hold a credential.
func (e Exporter) Destination() string {
	endpoint, err := url.Parse(e.Endpoint)
	switch {
	case e.Transport == gateway:
		return "to your organization's gateway"
	case !e.Transport.IsOTLP():
		return "nowhere"
	case err != nil || endpoint.Host == "":
		return "to an endpoint that is not a URL"
	}
	return "to " + endpoint.Scheme + "://" + endpoint.Host + endpoint.Path
}

// clashesWith reports whether the two cannot be in one config. Codex merges
// their tables, and does not start if the result names two transports.
func (e Exporter) clashesWith(other Exporter) bool {
	return e.Transport.IsOTLP() && other.Transport.IsOTLP() && e.Transport != other.Transport
}

// over merges a setting into that of a lower layer.
func (e Exporter) over(lower Exporter) Exporter {
	if !e.IsSet() {
		return lower
	}
	if e.Transport == lower.Transport {
		headers := map[string]string{}
		maps.Copy(headers, lower.Headers)
		maps.Copy(headers, e.Headers)
		e.Headers = headers
		e.Endpoint = cmp.Or(e.Endpoint, lower.Endpoint)
		e.ClientCertificate = e.ClientCertificate || lower.ClientCertificate
	}
	return e
}

// inline writes it as a TOML value. Single quotes pass through Windows' command interpreter as they are.
func (e Exporter) inline(quote, space string) string {
	pair := func(key, value string) string { return key + space + "=" + space + value }
	table := func(pairs ...string) string { return "{" + space + strings.Join(pairs, ","+space) + space + "}" }
	settings := []string{pair("endpoint", quote+e.Endpoint+quote)}
	if e.Transport == HTTP {
		settings = append(settings, pair("protocol", quote+"binary"+quote))
	}
	var headers []string
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		headers = append(headers, pair(name, quote+e.Headers[name]+quote))
	}
	if headers != nil {
		settings = append(settings, pair("headers", table(headers...)))
	}
	return table(pair(string(e.Transport), table(settings...)))
}

// Exporters has those that are set.
type Exporters map[Signal]Exporter

func (e Exporters) over(lower Exporters) Exporters {
	merged := Exporters{}
	for _, signal := range Signals() {
		if exporter := e[signal].over(lower[signal]); exporter.IsSet() {
			merged[signal] = exporter
		}
	}
	return merged
}

// document is a config as TOML or JSON has it, so that it may hold anything.
type document = map[string]any

func table(of document, key string) document {
	inner, _ := of[key].(document)
	return inner
}

func exportersIn(config document, source string) Exporters {
	exporters := Exporters{}
	otel := table(config, "otel")
	for _, signal := range Signals() {
		if name, ok := otel[signal.Key()].(string); ok {
			exporters[signal] = Exporter{Source: source, Transport: Transport(name)}
		}
		for _, transport := range []Transport{HTTP, GRPC} {
			settings := table(table(otel, signal.Key()), string(transport))
			if settings == nil {
				continue
			}
			exporter := Exporter{Source: source, Transport: transport, Headers: map[string]string{}}
			exporter.Endpoint, _ = settings["endpoint"].(string)
			_, exporter.ClientCertificate = table(settings, "tls")["client-certificate"].(string)
			for name, value := range table(settings, "headers") {
				exporter.Headers[name] = fmt.Sprint(value)
			}
			exporters[signal] = exporter
		}
	}
	return exporters
}

// Receiver is the base URL of each transport of a collector. One that it does not take is empty.
type Receiver struct{ HTTP, GRPC string }

// Exporter returns one that sends a signal there.
func (r Receiver) Exporter(signal Signal, transport Transport) Exporter {
	if transport == GRPC {
		return Exporter{Transport: GRPC, Endpoint: r.GRPC}
	}
	return Exporter{Transport: HTTP, Endpoint: r.HTTP + "/v1/" + string(signal)}
}

// Gets reports whether an exporter is addressed to this receiver, on loopback.
func (r Receiver) Gets(signal Signal, e Exporter) bool {
	want := r.Exporter(signal, e.Transport)
	if !e.Transport.IsOTLP() || !e.IsLoopback() {
		return false
	}
	isSameAddress := LoopbackAddress(e.Endpoint) == LoopbackAddress(want.Endpoint)
	hasRightPath := e.Transport == GRPC || strings.HasSuffix(e.Endpoint, "/v1/"+string(signal))
	return isSameAddress && hasRightPath
}

const loopback = "127.0.0.1"

// LoopbackAddress returns the host and port of a URL. It is not valid unless they are on this machine's IPv4 loopback.
func LoopbackAddress(endpoint string) netip.AddrPort {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return netip.AddrPort{}
	}
	host := parsed.Hostname()
	if host == "localhost" {
		host = loopback
	}
	address, err := netip.ParseAddrPort(host + ":" + parsed.Port())
	if err != nil || !address.Addr().IsLoopback() {
		return netip.AddrPort{}
	}
	return address
}
