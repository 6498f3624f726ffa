package launch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	receiver = Receiver{HTTP: "http://127.0.0.1:4318", GRPC: "http://127.0.0.1:4317"}
	added    = Exporters{Logs: {Transport: GRPC, Endpoint: receiver.GRPC, Headers: map[string]string{"key": "x"}}, Traces: receiver.Exporter(Traces, HTTP)}
)

func add(t *testing.T, config string) string {
	t.Helper()
	edited, _, err := ParseText(config).Add(added)
	require.NoError(t, err, config)
	return edited.String()
}

func remove(t *testing.T, config string) string {
	t.Helper()
	edited, _, err := ParseText(config).Remove(Signals()...)
	require.NoError(t, err, config)
	return edited.String()
}

// In these configs, @ marks the added settings, @@ the same as dotted keys, and [@] the added header.
var configs = map[string]string{
	"empty":                "[@]\n@\n",
	"no otel":              "model = 'x' # mine\n[tui]\na = 1\n\n[@]\n@\n",
	"no last line ending":  "model = 'x'\n\n[@]\n@",
	"a table":              "[ \"otel\" ] # mine\n@\nenvironment = 'x'\n[tui]\n",
	"a table, unended":     "[otel]\n@",
	"dotted keys":          "#:schema x\n@@\notel.environment = 'x'\n[tui]\n",
	"only a table within":  "[otel.span_attributes]\na = 'b'\n\n[@]\n@\n",
	"a list of lists":      "a = [\n[1],\n['otel']\n]\n[[hooks.Stop]]\nb = 1\n\n[@]\n@\n",
	"lookalikes in a text": "text = '''\n[otel]\notel.a = 1\n'''\n[profiles.a]\notel.environment = 'x'\n\n[@]\n@\n",
}

func TestSetupAddsItsLinesAndTakesThemBack(t *testing.T) {
	const (
		logs   = `exporter = { otlp-grpc = { endpoint = "http://127.0.0.1:4317", headers = { key = "x" } } }` + mark
		traces = `trace_exporter = { otlp-http = { endpoint = "http://127.0.0.1:4318/v1/traces", protocol = "binary" } }` + mark
	)
	expand := strings.NewReplacer("[@]", otelHeader+mark, "@@", "otel."+logs+"\notel."+traces, "@", logs+"\n"+traces)
	erase := strings.NewReplacer("\n\n[@]\n@", "", "[@]\n@\n", "", "\n@@", "", "\n@", "")
	for name, marked := range configs {
		for _, save := range []func(string) string{
			func(text string) string { return text },
			func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			before, want := save(erase.Replace(marked)), save(expand.Replace(marked))
			if !strings.Contains(before, "\r") {
				want = strings.ReplaceAll(want, "\r", "")
			}
			assert.Equal(t, want, add(t, before), name)
			assert.Equal(t, before, remove(t, want), name)
		}
	}
}

func TestSetupChangesNoLine(t *testing.T) {
	for _, config := range []string{"otel = {environment = 'x'}\n", "otel = {}\n", "otel = 1\n"} {
		_, _, err := ParseText(config).Add(added)
		require.ErrorIs(t, err, ErrInline, config)
	}
	_, _, err := ParseText("otel = {exporter = 'none', environment = 'x'}").Remove(Logs)
	require.ErrorIs(t, err, ErrInline)
}

func TestUndoKeepsWhatTheUserHasDoneSince(t *testing.T) {
	edited := add(t, "[tui]\n")
	assert.Equal(t, "[tui]\n\n[otel]"+mark+"\n# mine\nenvironment = 'x'\n", remove(t, edited+"# mine\nenvironment = 'x'\n"))
	assert.Equal(t, "[tui]\n\n[projects.a]\n", remove(t, edited+"\n[projects.a]\n"))
}

func TestUndoKnowsItsLinesAfterARewrite(t *testing.T) {
	edited := add(t, "[tui]\n")
	for _, rewritten := range []string{
		strings.NewReplacer(" #", "     #", "\nexporter =", "\n  exporter       =", "{ ", "{").Replace(edited),
		strings.ReplaceAll(edited, mark, ""),
		"[tui]\n[otel]\n  [otel.exporter]\n    [otel.exporter.otlp-grpc]\n      endpoint = 'x'\n['otel'.trace_exporter.otlp-http]\nendpoint = \"\"\"\nx\"\"\"\n",
		"otel.exporter.otlp-grpc.endpoint = 'x'\n[tui]\n",
	} {
		assert.Equal(t, "[tui]\n", remove(t, rewritten))
	}
}
