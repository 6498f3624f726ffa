package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const baseURL = "http://127.0.0.1:4318"

// In these configs, @ marks the added settings, @@ the same as dotted keys, and [@] the added header.
var configs = map[string]string{
	"empty":                "[@]\n@\n",
	"no otel":              "model = 'x' # mine\n[tui]\na = 1\n\n[@]\n@\n",
	"no last line ending":  "model = 'x'\n\n[@]\n@",
	"a table":              "[ \"otel\" ] # mine\n@\nenvironment = 'x'\n[tui]\n",
	"a table, unended":     "[otel]\n@",
	"dotted keys":          "#:schema x\n@@\notel.environment = 'x'\n[tui]\n",
	"only a table within":  "[otel.span_attributes]\na = 'b'\n\n[@]\n@\n",
	"lookalikes in a text": "text = '''\n[otel]\notel.a = 1\n'''\n[profiles.a]\notel.environment = 'x'\n\n[@]\n@\n",
}

func TestSetupAddsItsLinesAndTakesThemBack(t *testing.T) {
	logs, traces := exporterLine(Logs, baseURL)+mark, exporterLine(Traces, baseURL)+mark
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
			after, _, err := AddExporters(before, baseURL, Signals())
			require.NoError(t, err, name)
			assert.Equal(t, want, after, name)
			undone, _ := RemoveExporters(after)
			assert.Equal(t, before, undone, name)
		}
	}
}

func TestSetupChangesNoLine(t *testing.T) {
	for _, config := range []string{"otel = {environment = 'x'}\n", "otel = {}\n", "otel = 1\n"} {
		_, _, err := AddExporters(config, baseURL, Signals())
		require.ErrorIs(t, err, ErrNoPlace, config)
	}
}

func TestUndoKeepsWhatTheUserHasDoneSince(t *testing.T) {
	added, _, err := AddExporters("[tui]\n", baseURL, Signals())
	require.NoError(t, err)
	undone, _ := RemoveExporters(added + "# mine\nenvironment = 'x'\n")
	assert.Equal(t, "[tui]\n\n[otel]"+mark+"\n# mine\nenvironment = 'x'\n", undone)
	undone, _ = RemoveExporters(added + "\n[projects.a]\n")
	assert.Equal(t, "[tui]\n\n[projects.a]\n", undone)
	undone, removed := RemoveExporters(strings.Replace(added, "127.0.0.1", "gateway.example", 1))
	assert.Contains(t, undone, "gateway.example")
	assert.Len(t, removed, 1)
}

func TestUndoKnowsItsLinesAfterAFormatter(t *testing.T) {
	added, _, err := AddExporters("[tui]\n", baseURL, Signals())
	require.NoError(t, err)
	undone, _ := RemoveExporters(strings.NewReplacer(" #", "     #", "\nexporter =", "\n  exporter       =", "{ ", "{").Replace(added))
	assert.Equal(t, "[tui]\n", undone)
}

func TestEachExporterComesFromTheLastFileToSetIt(t *testing.T) {
	system, user := filepath.Join(t.TempDir(), "a.toml"), filepath.Join(t.TempDir(), "b.toml")
	require.NoError(t, os.WriteFile(system, []byte(ConfigLines(baseURL)), 0o600))
	require.NoError(t, os.WriteFile(user, []byte("[otel.exporter.otlp-grpc]\nendpoint = 'x'"), 0o600))
	exporters, err := ReadExporters(system, user, user+".missing")
	require.NoError(t, err)
	assert.Equal(t, Exporters{Logs: {user, "x", true}, Traces: {system, baseURL + "/v1/traces", false}}, exporters)
}
