package input

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	logsLine  = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"zoë"}}]}]}]}`
	spansLine = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"a span"}]}]}]}`
	hookLine  = `{"session_id":"s","hook_event_name":"Stop","tool_input":{"resourceLogs":1}}`
	clean     = logsLine + "\n" + spansLine + "\n" + hookLine + "\n"
)

var cleanRecords = recorder{"zoë", "a span", "Stop"}

// recorder notes each record by its body, name or hook event, and takes all for Codex's.
type recorder []string

func (r *recorder) AddLogs(logs plog.Logs) int {
	record := logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	if event, ok := record.Attributes().Get("hook_event_name"); ok {
		*r = append(*r, event.Str())
	} else {
		*r = append(*r, record.Body().Str())
	}
	return 1
}

func (r *recorder) AddTraces(traces ptrace.Traces) int {
	*r = append(*r, traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).Name())
	return 1
}

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, text)
	require.NoError(t, errors.Join(err, packer.Close()))
	return packed.String()
}

func pretty(t *testing.T, lines string) string {
	t.Helper()
	var out bytes.Buffer
	for line := range strings.Lines(lines) {
		require.NoError(t, json.Indent(&out, []byte(line), "", "  "))
	}
	return out.String()
}

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestSavedFormsReadLikeTheCleanOne(t *testing.T) {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	joined := "\ufeff" + logsLine + "\r\n\ufeff" + spansLine + "\ufeff\ufeff" + hookLine + "\n\ufeff"
	for name, text := range map[string]string{
		"joined with marks":   joined,
		"joined UTF-16":       utf16(t, unicode.LittleEndian, logsLine) + utf16(t, unicode.LittleEndian, spansLine+hookLine),
		"clean":               clean,
		"CRLF":                crlf,
		"byte-order mark":     "\ufeff" + clean,
		"PowerShell redirect": utf16(t, unicode.LittleEndian, crlf),
		"UTF-16 big-endian":   utf16(t, unicode.BigEndian, clean),
		"blank lines":         "\n \n" + strings.ReplaceAll(clean, "\n", "\n\t\n\n"),
		"no last line end":    strings.TrimSpace(clean),
		"no line ends":        strings.ReplaceAll(clean, "\n", ""),
		"pretty-printed":      pretty(t, clean),
		"array":               "[" + logsLine + ",\n " + spansLine + ",\n " + hookLine + "]",
		"both signals in one": strings.Replace(clean, "]}\n{", "],", 1),
		"snake case":          strings.NewReplacer("resourceLogs", "resource_logs", "resourceSpans", "resource_spans").Replace(clean),
		"with metrics":        `{"resourceMetrics":[{}]}` + "\n{}\n" + clean,
		"gzip":                gzipped(t, "\ufeff"+crlf),
		"joined gzip files":   gzipped(t, logsLine) + gzipped(t, spansLine+hookLine),
	} {
		var got recorder
		found, err := readInto(iotest.HalfReader(strings.NewReader(text)), &got)
		require.NoError(t, err, name)
		assert.Equal(t, cleanRecords, got, name)
		assert.Zero(t, found.strays, name)
	}
}

func TestMarkIsSkippedOnlyBetweenDocuments(t *testing.T) {
	line := "\ufeff" + strings.Replace(logsLine, "zoë", "a\ufeffb", 1)
	var got recorder
	_, err := readInto(iotest.OneByteReader(strings.NewReader(line+line)), &got)
	require.NoError(t, err)
	assert.Equal(t, recorder{"a\ufeffb", "a\ufeffb"}, got)
}

func TestDamageIsPlacedOnItsLine(t *testing.T) {
	many := strings.Repeat(clean, 1000)
	packed := gzipped(t, clean)
	for text, want := range map[string]string{
		many + "oops\n" + clean:                                                        "line 3001: not valid JSON: invalid character 'o'",
		"\r\n\r\n" + logsLine[:8] + "\r\n" + clean:                                     "line 3: the line ends in the middle of its JSON",
		clean + logsLine[:8] + clean:                                                   "line 4: not valid JSON",
		clean + `{"a":[` + "\n" + clean:                                                "line 4: the JSON document that starts here breaks on line 6",
		clean + `{"a":[` + "\n" + hookLine:                                             "line 4: the JSON document that starts here never ends",
		clean + pretty(t, logsLine)[:40]:                                               "line 4: the JSON document that starts here never ends",
		many + "{\n\"resourceLogs\": 7\n}\n" + many:                                    "line 3001: not valid OTLP/JSON logs",
		packed[:len(packed)-4]:                                                         "line 4: the compressed data is cut off",
		packed[:len(packed)-8] + "12345678":                                            "line 4: gzip: invalid checksum",
		"\ufeff" + many + "\ufeff" + clean + "\ufeffoops\n" + many:                     "line 3004: not valid JSON: invalid character 'o'",
		gzipped(t, clean+`[{"resourceLogs":[`+strings.Repeat("{},", maxItems)+"{}]}]"): "line 4: a JSON document holds more than 1000000 records",
		packed[:5]: "damaged gzip data",
		strings.Replace(clean, `"name":"a span"`, `"traceId":"xyz"`, 1): "line 2: not valid OTLP/JSON spans",
	} {
		_, err := readInto(strings.NewReader(text), new(recorder))
		require.ErrorContains(t, err, want)
	}
}

func TestErrorsQuoteNoContent(t *testing.T) {
	for _, line := range []string{
		`{"resourceLogs":"CANARY"}`,
		`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"CANARY"},"flags":{}}]}]}]}`,
	} {
		_, err := readInto(strings.NewReader(line), new(recorder))
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "CANARY")
	}
}

func TestLastLineMayBeCutAtAnyByte(t *testing.T) {
	recordEnd := len(logsLine) - len("]}]}]}")
	for _, last := range []string{logsLine, hookLine, "[" + logsLine + "]"} {
		for cut := 1; cut < len(last); cut++ {
			want, got := cleanRecords, recorder{}
			if last == logsLine && cut >= recordEnd {
				want = slices.Concat(want, recorder{"zoë"})
			}
			found, err := readInto(strings.NewReader(clean+last[:cut]), &got)
			require.NoError(t, err, last[:cut])
			require.Equal(t, []int{4}, found.cutLines, last[:cut])
			require.Equal(t, want, got, last[:cut])
		}
	}
}

func TestARequestThatAFullDiskCutOffStopsNothing(t *testing.T) {
	for _, between := range []string{"", "\n"} {
		var got recorder
		found, err := readInto(strings.NewReader(strings.TrimSuffix(spansLine, "]}]}]}")+`,{"na`+between+clean), &got)
		require.NoError(t, err)
		assert.Equal(t, []int{1}, found.cutLines)
		assert.Equal(t, slices.Concat(recorder{"a span"}, cleanRecords), got)
	}
}

func TestReadErrorIsNotTakenForTheEnd(t *testing.T) {
	broken := errors.New("disk failure")
	_, err := readInto(io.MultiReader(strings.NewReader(clean), iotest.ErrReader(broken)), new(recorder))
	assert.ErrorIs(t, err, broken)
}

func (*recorder) AddTranscript(*rollout.Part) {}

func readInto(stream io.Reader, to sink) (contents, error) {
	return readStream(stream, to, rollout.NewReader(rollout.State{}, "", new(project.Locator)))
}
