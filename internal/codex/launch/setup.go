package launch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// RestartServerCommand makes the TUI's background server read its config again.
const RestartServerCommand = "codex app-server daemon restart"

const (
	otelHeader    = "[otel]"
	byteOrderMark = "\ufeff"
	// mark ends each line that AddExporters writes, by which RemoveExporters knows it.
	mark = " # added by otelcol-codex setup"
)

var (
	headerLine = regexp.MustCompile(`^\s*\[\s*["']?otel["']?\s*\]`)
	dottedLine = regexp.MustCompile(`^\s*["']?otel["']?\s*\.`)
	// addedLine matches a line without its spaces, which a formatter may have changed, and no line that says anything else.
	addedLine = regexp.MustCompile(`^(otel\.)?(trace_)?exporter=\{otlp-http=\{endpoint="http://127\.0\.0\.1:\d+/v1/\w+",protocol="binary"\}\}` + withoutSpaces(mark) + `$`)
)

// ErrNoPlace reports a config to which the exporters cannot be added without changing a line.
var ErrNoPlace = errors.New("its otel table is written inline, so no line can be added to it")

// ConfigLines returns what Codex's config.toml needs in order to export both
// signals to an OTLP/HTTP base URL.
func ConfigLines(baseURL string) string {
	return otelHeader + "\n" + exporterLine(Logs, baseURL) + "\n" + exporterLine(Traces, baseURL) + "\n"
}

func exporterLine(signal Signal, baseURL string) string {
	return fmt.Sprintf(`%s = { otlp-http = { endpoint = "%s", protocol = "binary" } }`, signal.Key(), signal.Endpoint(baseURL))
}

// configText is a config as lines, each with its own ending.
type configText struct {
	byteOrderMark string
	lines         []string
	ending        string
	// unterminated is set if the last line's ending is not the file's own.
	unterminated bool
}

func splitConfig(text string) configText {
	body := strings.TrimPrefix(text, byteOrderMark)
	c := configText{byteOrderMark: text[:len(text)-len(body)], ending: "\n"}
	if strings.Contains(body, "\r\n") {
		c.ending = "\r\n"
	}
	if c.unterminated = body != "" && !strings.HasSuffix(body, "\n"); c.unterminated {
		body += c.ending
	}
	c.lines = slices.Collect(strings.Lines(body))
	return c
}

func (c configText) join(lines []string) string {
	body := strings.Join(lines, "")
	if c.unterminated {
		body = strings.TrimSuffix(strings.TrimSuffix(body, "\n"), "\r")
	}
	return c.byteOrderMark + body
}

// AddExporters adds lines to a config for the signals, which it must lack, and
// keeps every other byte. It returns the new config and those lines.
func AddExporters(text, baseURL string, signals []Signal) (edited string, added []string, err error) {
	want, err := parseConfig(text)
	if err != nil || len(signals) == 0 {
		return text, nil, err
	}
	var plain, dotted []string
	for _, signal := range signals {
		plain, dotted = append(plain, exporterLine(signal, baseURL)+mark), append(dotted, "otel."+exporterLine(signal, baseURL)+mark)
	}
	otel, err := parseConfig(strings.Join(plain, "\n"))
	if err != nil {
		return "", nil, err
	}
	maps.Copy(otel, table(want, "otel"))
	want["otel"] = otel

	type place struct {
		at    int
		lines []string
	}
	c := splitConfig(text)
	var places []place
	for i, line := range c.lines {
		if headerLine.MatchString(line) {
			places = append(places, place{i + 1, plain})
		} else if dottedLine.MatchString(line) {
			places = append(places, place{i, dotted})
		}
	}
	newTable := append([]string{"", otelHeader + mark}, plain...)
	if len(c.lines) == 0 {
		newTable = newTable[1:]
	}
	// A line that looks right may be within a string or another table, so each place is tried out.
	for _, p := range append(places, place{len(c.lines), newTable}) {
		insertion := strings.Join(p.lines, c.ending) + c.ending
		edited = c.join(slices.Insert(slices.Clone(c.lines), p.at, insertion))
		if got, err := parseConfig(edited); err == nil && reflect.DeepEqual(got, want) {
			return edited, p.lines, nil
		}
	}
	return "", nil, ErrNoPlace
}

// RemoveExporters takes back what AddExporters did. It returns the new config and the lines that went.
func RemoveExporters(text string) (edited string, removed []string) {
	c := splitConfig(text)
	var kept []string
	for _, line := range c.lines {
		if addedLine.MatchString(withoutSpaces(line)) {
			removed = append(removed, strings.TrimSpace(line))
		} else {
			kept = append(kept, line)
		}
	}
	header := slices.IndexFunc(kept, func(line string) bool { return withoutSpaces(line) == withoutSpaces(otelHeader+mark) })
	if header < 0 || startsWithSetting(kept[header+1:]) {
		return c.join(kept), removed
	}
	first := header
	if header > 0 && strings.TrimSpace(kept[header-1]) == "" {
		first--
	}
	return c.join(slices.Delete(kept, first, header+1)), slices.Insert(removed, 0, otelHeader+mark)
}

func withoutSpaces(line string) string { return strings.Join(strings.Fields(line), "") }

// startsWithSetting tells whether a setting comes before any table's header.
func startsWithSetting(lines []string) bool {
	for _, line := range lines {
		if first := cmp.Or(strings.TrimSpace(line), "#")[0]; first != '#' {
			return first != '['
		}
	}
	return false
}
