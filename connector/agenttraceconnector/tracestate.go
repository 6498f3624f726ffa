package agenttraceconnector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const maxTraceStateAttributes = 8

// reservedPrefixes start the attributes that the connector writes itself. A client must not be able to set those.
var reservedPrefixes = []string{"codex.", "gen_ai.", "error.", "http.response.", "process.exit."}

// TraceStateAttributes maps a key of a request's tracestate to the attribute that takes its value.
type TraceStateAttributes map[string]string

func (m TraceStateAttributes) keys() codex.TraceStateKeys { return slices.Sorted(maps.Keys(m)) }

func (m TraceStateAttributes) validate() error {
	if len(m) > maxTraceStateAttributes {
		return fmt.Errorf("tracestate_attributes may have %d keys, not %d", maxTraceStateAttributes, len(m))
	}
	if err := m.keys().Validate(); err != nil {
		return fmt.Errorf("tracestate_attributes: %w", err)
	}
	taken := map[string]bool{}
	for _, key := range m.keys() {
		name := m[key]
		reserved := slices.ContainsFunc(reservedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		switch {
		case name == "":
			return fmt.Errorf("tracestate_attributes: %q needs the name of an attribute", key)
		case reserved:
			return fmt.Errorf("tracestate_attributes: %q is among the attributes that agent_trace writes itself", name)
		case taken[name]:
			return fmt.Errorf("tracestate_attributes: two keys have the attribute %q", name)
		}
		taken[name] = true
	}
	return nil
}

// write adds the attributes for which a trace state has a value.
func (m TraceStateAttributes) write(to pcommon.Map, state event.TraceState) {
	if state == "" {
		return
	}
	for key, name := range m {
		stamp.PutText(to, name, state.Get(key))
	}
}
