package launch

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

const (
	otelHeader    = "[otel]"
	byteOrderMark = "\ufeff"
	// mark ends each line that Add writes.
	mark = " # added by otelcol-codex setup"
)

// ErrInline reports a config whose exporters cannot be edited without changing another setting's line.
var ErrInline = errors.New("its otel table is written inline. Write it as a table under the header [otel]")

// ConfigLines returns what Codex's config.toml needs in order to have the exporters.
func ConfigLines(exporters Exporters) string {
	return otelHeader + "\n" + strings.Join(exporterLines(exporters, "", ""), "\n") + "\n"
}

func exporterLines(exporters Exporters, prefix, suffix string) (lines []string) {
	for _, signal := range Signals() {
		if exporter, set := exporters[signal]; set {
			lines = append(lines, prefix+signal.Key()+" = "+exporter.inline(`"`, " ")+suffix)
		}
	}
	return lines
}

// Text is a config file that can be edited, and that keeps every other byte as it is.
type Text struct {
	byteOrderMark, ending string
	// unterminated is set if the last line's ending is not the file's own.
	unterminated bool
	statements   []statement
}

// statement is a table's header or a setting, with all its lines, or else one line that is blank or a comment.
type statement struct {
	text string
	// key is the whole path, and table that of the header above a setting.
	key, table toml.Key
	isHeader   bool
}

func (s statement) sets(signal Signal) bool {
	return len(s.key) >= 2 && s.key[0] == "otel" && s.key[1] == signal.Key()
}

func (s statement) isOtelHeader() bool { return s.isHeader && s.key.String() == "otel" }

func (s statement) isMarked() bool {
	return strings.HasSuffix(strings.TrimSpace(s.text), strings.TrimSpace(mark))
}

// ParseText takes a config that is valid TOML.
func ParseText(text string) Text {
	body := strings.TrimPrefix(text, byteOrderMark)
	t := Text{byteOrderMark: text[:len(text)-len(body)], ending: "\n"}
	if strings.Contains(body, "\r\n") {
		t.ending = "\r\n"
	}
	t.unterminated = body != "" && !strings.HasSuffix(body, "\n")
	if t.unterminated {
		body += t.ending
	}
	var table toml.Key
	var start, end int
	// A statement is the shortest run of lines that is TOML by itself.
	for line := range strings.Lines(body) {
		end += len(line)
		spansLines := end-start > len(line)
		if spansLines && !closesValue(line) {
			continue
		}
		parsed, err := toml.Decode(body[start:end], new(document))
		if err != nil {
			continue
		}
		s := statement{text: body[start:end], table: table}
		if keys := parsed.Keys(); len(keys) > 0 {
			s.key = slices.MinFunc(keys, func(a, b toml.Key) int { return len(a) - len(b) })
			s.isHeader = strings.HasPrefix(strings.TrimSpace(line), "[") && !spansLines
			if s.isHeader {
				table = s.key
			} else {
				s.key = slices.Concat(table, s.key)
			}
		}
		t.statements = append(t.statements, s)
		start = end
	}
	if start < end {
		t.statements = append(t.statements, statement{text: body[start:]})
	}
	return t
}

func closesValue(line string) bool {
	return strings.ContainsAny(line, "]}") || strings.Contains(line, `"""`) || strings.Contains(line, "'''")
}

func (t Text) String() string {
	var body strings.Builder
	for _, s := range t.statements {
		body.WriteString(s.text)
	}
	if t.unterminated {
		return t.byteOrderMark + strings.TrimSuffix(strings.TrimSuffix(body.String(), "\n"), "\r")
	}
	return t.byteOrderMark + body.String()
}

// WasAdded reports whether the signal's exporter still has the comment that Add gave it.
func (t Text) WasAdded(signal Signal) bool {
	return slices.ContainsFunc(t.statements, func(s statement) bool { return s.sets(signal) && s.isMarked() })
}

// Add returns the config with the exporters, which it must lack, and the lines that are new.
func (t Text) Add(exporters Exporters) (edited Text, added []string, err error) {
	want, err := parseConfig(t.String())
	if err != nil || len(exporters) == 0 {
		return t, nil, err
	}
	added = exporterLines(exporters, "", mark)
	otel, err := parseConfig(strings.Join(added, "\n"))
	if err != nil {
		return t, nil, err
	}
	maps.Copy(otel, table(want, "otel"))
	want["otel"] = otel

	at := 1 + slices.IndexFunc(t.statements, statement.isOtelHeader)
	dotted := slices.IndexFunc(t.statements, func(s statement) bool {
		isAtTopLevel := !s.isHeader && len(s.table) == 0
		return isAtTopLevel && len(s.key) > 0 && s.key[0] == "otel"
	})
	switch {
	case at > 0:
	case dotted >= 0:
		at = dotted
		added = exporterLines(exporters, "otel.", mark)
	case len(t.statements) == 0:
		added = slices.Insert(added, 0, otelHeader+mark)
	default:
		at = len(t.statements)
		added = slices.Insert(added, 0, "", otelHeader+mark)
	}
	t.statements = slices.Insert(slices.Clone(t.statements), at, statement{text: strings.Join(added, t.ending) + t.ending})
	if got, err := parseConfig(t.String()); err != nil || !reflect.DeepEqual(got["otel"], want["otel"]) {
		return t, nil, ErrInline
	}
	return ParseText(t.String()), added, nil
}

// Remove returns the config without the signals' exporters, however a tool has rewritten them, and the lines that went.
func (t Text) Remove(signals ...Signal) (edited Text, removed []string, err error) {
	goes := func(s statement) bool { return slices.ContainsFunc(signals, s.sets) }
	all := t.statements
	// An empty [otel] goes too, unless the comments show that it was there before.
	header := slices.IndexFunc(all, statement.isOtelHeader)
	if header >= 0 {
		staysInOtel := func(s statement) bool {
			isSetting := s.key != nil && !s.isHeader
			return isSetting && s.table.String() == "otel" && !goes(s)
		}
		wasThereBefore := !all[header].isMarked() && slices.ContainsFunc(signals, t.WasAdded)
		if len(signals) == 0 || wasThereBefore || slices.ContainsFunc(all, staysInOtel) {
			header = -1
		}
	}
	t.statements = nil
	for i, s := range all {
		switch {
		case i == header || goes(s):
			removed = append(removed, strings.TrimSpace(s.text))
		case i != header-1 || strings.TrimSpace(s.text) != "":
			t.statements = append(t.statements, s)
		}
	}
	left, err := ParseExporters("", t.String())
	if err != nil || slices.ContainsFunc(signals, func(signal Signal) bool { return left[signal].IsSet() }) {
		return t, nil, ErrInline
	}
	return t, removed, nil
}
