package wrap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// report is a run as --summary and --json give it. It has no content.
type report struct {
	verdict
	limits limit.Limits
	// tree has no session if Codex did not start.
	tree *agenttree.Tree
}

// reportFile is one of the files that a report goes to.
type reportFile struct {
	flag string
	// path is empty if the flag is not given.
	path string
	// isForOneRun is false for a file that may hold other reports too.
	isForOneRun bool
	format      func(report, io.Writer) error
}

func (o options) reportFiles() []reportFile {
	return []reportFile{
		{flag: "--summary", path: o.summary, format: report.markdown},
		{flag: "--json", path: o.json, isForOneRun: true, format: report.json},
	}
}

// mayReplace goes by the name. Codex's own --json takes no file, so `wrap --json ./run-codex.sh` is an easy slip,
// and /dev/stdout can lead to the file that has Codex's answer.
func (f reportFile) mayReplace() bool {
	return f.isForOneRun && strings.EqualFold(filepath.Ext(f.path), ".json")
}

// prepare finds now what would fail after a long run. It also keeps an earlier run's JSON from passing for this one's.
func (f reportFile) prepare() error {
	if strings.HasPrefix(f.path, "-") {
		return fmt.Errorf("%s needs a file, and %q looks like a flag", f.flag, f.path)
	}
	info, err := os.Stat(f.path)
	hasText := err == nil && info.Mode().IsRegular() && info.Size() > 0
	if hasText && f.isForOneRun && !f.mayReplace() {
		return fmt.Errorf("%s would replace %q, whose name does not end in .json, so it is left as it is", f.flag, f.path)
	}
	return f.put(nil)
}

func (f reportFile) write(r report) error {
	if f.path == "" {
		return nil
	}
	var text bytes.Buffer
	if err := f.format(r, &text); err != nil {
		return err
	}
	return f.put(text.Bytes())
}

func (f reportFile) put(text []byte) error {
	if f.path == "" {
		return nil
	}
	mode := os.O_APPEND
	if f.mayReplace() {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the file of %s: %w", f.flag, err)
	}
	return nil
}

// markdown begins with the verdict.
func (r report) markdown(w io.Writer) error {
	headline := headlines[r.status]
	heading := strings.ToUpper(headline[:1]) + headline[1:]
	if r.reason != "" {
		heading += ": " + view.MarkdownCode(r.reason)
	}
	var limits []string
	if r.limits.MaxCost > 0 {
		limits = append(limits, fmt.Sprintf("`%s %s`", limit.CostFlag, r.limits.MaxCost))
	}
	if r.limits.MaxPlan > 0 {
		limits = append(limits, fmt.Sprintf("`%s %s`", limit.PlanFlag, r.limits.MaxPlan))
	}
	under := "No limit was set."
	if len(limits) > 0 {
		under = "Limited by " + strings.Join(limits, " and ") + "."
	}
	if _, err := fmt.Fprintf(w, "### %s\n\nExit code %d. %s\n\n", heading, r.code, under); err != nil {
		return err
	}
	return view.Markdown(w, r.tree, view.Options{})
}

// runRecord is the document of --json. What does not apply, or is not known, is null.
type runRecord struct {
	Status        status         `json:"status"`
	Reason        *string        `json:"reason"`
	ExitCode      int            `json:"exit_code"`
	CodexExitCode *int           `json:"codex_exit_code"`
	Limit         *limitRecord   `json:"limit"`
	MaxCost       *limit.USD     `json:"max_cost_usd"`
	MaxPlan       *limit.Percent `json:"max_plan_percent"`
	view.Total
	Agents []view.Record `json:"agents"`
}

// limitRecord is the limit that the verdict is about.
type limitRecord struct {
	Flag    limit.Flag `json:"flag"`
	Max     float64    `json:"max"`
	Reached *float64   `json:"reached"`
}

func (r report) json(w io.Writer) error {
	record := runRecord{
		Status:   r.status,
		Reason:   unlessZero(r.reason),
		ExitCode: r.code,
		MaxCost:  unlessZero(r.limits.MaxCost),
		MaxPlan:  unlessZero(r.limits.MaxPlan),
		Agents:   []view.Record{},
	}
	if r.codex != nil {
		record.CodexExitCode = new(exitCodeOf(r.codex))
	}
	if r.limit != nil {
		record.Limit = &limitRecord{Flag: r.limit.Flag, Max: r.limit.Limit, Reached: unlessZero(r.limit.Figure)}
	}
	if len(r.tree.Sessions) > 0 {
		record.Total = view.NewTotal(r.tree.Spent())
	}
	for _, session := range r.tree.Sessions {
		for node := range view.Walk(view.Nodes(session)) {
			record.Agents = append(record.Agents, view.NewRecord(session, node))
		}
	}
	return view.WriteJSON(w, record)
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
