// Package otelenv reads the environment variables that `wrap` and `hook`
// share: OpenTelemetry's standard ones, and those that scope a Codex run.
//
// Values go straight into the stock exporters' config structs, never through
// YAML, so no character in them has a special meaning.
package otelenv

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// ExporterPrefix starts the name of every standard exporter variable.
const ExporterPrefix = "OTEL_EXPORTER_OTLP_"

// ResourceVariable lists resource attributes.
const ResourceVariable = "OTEL_RESOURCE_ATTRIBUTES"

// Pair is an attribute or a header.
type Pair struct{ Key, Value string }

// RunScope returns the attributes that place a run in its launcher's trace, or
// seed its trace IDs. The connector judges whether they are valid.
func RunScope() []Pair {
	var scope []Pair
	for _, source := range []struct{ attribute, variable string }{
		{codex.KeyTraceparent, "CODEX_TRACEPARENT"},
		{codex.KeyTraceSeed, "CODEX_TRACE_SEED"},
	} {
		if value := cmp.Or(get(source.variable), get("LANGFUSE_"+source.variable)); value != "" {
			scope = append(scope, Pair{source.attribute, value})
		}
	}
	return scope
}

// Resource returns the user's resource attributes, later ones overriding
// earlier ones. It returns the readable ones along with any error.
func Resource() ([]Pair, error) {
	attributes, err := pairs(ResourceVariable)
	if name := get("OTEL_SERVICE_NAME"); name != "" {
		attributes = append(attributes, Pair{string(semconv.ServiceNameKey), name})
	}
	return attributes, err
}

func get(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// pairs reads a list of the form key=value,key=value. An error never quotes an
// entry, which may be a credential.
func pairs(variable string) (list []Pair, err error) {
	for i, entry := range strings.Split(get(variable), ",") {
		key, value, found := strings.Cut(entry, "=")
		key = strings.TrimSpace(key)
		value = strings.TrimSpace(value)
		if !found && key == "" {
			continue
		}
		if !found || key == "" {
			err = errors.Join(err, fmt.Errorf("%s: entry %d is not key=value", variable, i+1))
			continue
		}
		// A lone percent sign, as in a pasted password, stands for itself.
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		list = append(list, Pair{key, value})
	}
	return list, err
}
