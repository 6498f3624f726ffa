package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/guard"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/setup/service"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// Status returns the `status` command.
func Status() *cobra.Command {
	var homes local.CodexHomes
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether the collector and the guard work, and how far the ChatGPT plan is used",
		Long: `Say whether the telemetry of a run of Codex from this shell would be recorded, whether
the services are in order, and how far the ChatGPT plan is used.

The exit code is 0 if all is well, and otherwise 1. If you have set up only the guard,
telemetry does not count.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			home, err := local.DefaultHome()
			if err != nil {
				return err
			}
			report := status{home: home, codexHomes: homes, out: command.OutOrStdout()}
			return report.show(command.Context(), command.ErrOrStderr())
		},
	}
	homes.Register(command)
	return command
}

// status is a report that is being written. Each check prints its rows at once, and leaves its conclusions for the end.
type status struct {
	home local.Home
	// codexHomes are those whose plan it shows. Codex's config is always that of this shell.
	codexHomes local.CodexHomes
	out        io.Writer
	// faults make the exit code 1, and notes do not. Each is a paragraph.
	faults, notes []string
}

func (s *status) row(label, text string) {
	fmt.Fprintf(s.out, "%-14s %s\n", label, terminal.Printable(text))
}

func (s *status) fault(paragraph string) { s.faults = append(s.faults, paragraph) }

func (s *status) show(ctx context.Context, stderr io.Writer) error {
	hasService := s.showGuardService(ctx)
	isRunning := s.showRunningGuards()
	hasGuard := hasService || isRunning
	if !hasGuard {
		s.row(guardLabel, "none is running")
	}
	wantsTelemetry := !hasGuard || s.hasCollector()
	var configErr error
	if wantsTelemetry {
		configErr = s.showTelemetry(ctx)
	}
	if err := errors.Join(configErr, s.showHistory(ctx, stderr, wantsTelemetry)); err != nil {
		return err
	}
	for _, paragraph := range append(s.notes, s.faults...) {
		fmt.Fprintln(s.out, "\n"+paragraph)
	}
	if len(s.faults) > 0 {
		return &exit.Error{Code: 1}
	}
	return nil
}

const guardLabel = "Guard"

// showRunningGuards reports whether there are any, however they were started.
func (s *status) showRunningGuards() bool {
	reports := guard.Reports(s.home)
	for _, report := range reports {
		s.row(guardLabel, report.Headline())
		if report.Unreached != "" && !report.AwaitsTUI {
			s.fault(terminal.Printable("Nothing stops a runaway on " + report.Server + "."))
		}
		for _, gap := range report.Gaps {
			s.fault(terminal.Printable("Not guarded: " + gap + "."))
		}
	}
	return len(reports) > 0
}

// showGuardService reports whether one is installed.
func (s *status) showGuardService(ctx context.Context) bool {
	kept, installed := guardRole.installed(s.home)
	if !installed {
		return false
	}
	const label = "Guard service"
	arguments := "guard --max-cost USD"
	if command := kept.Command(); len(command) > 1 {
		arguments = strings.Join(command[1:], " ")
	}
	remedy := "otelcol-codex setup " + arguments
	state, sound := s.checkService(ctx, label, kept, remedy)
	switch {
	case !sound:
	case state.PID == 0:
		s.row(label, "is not running. Its log: "+kept.LogHint())
		s.fault(terminal.Printable("The guard is not running. To start it, run `" + remedy + "`."))
	default:
		s.row(label, "runs `"+arguments+"`, and starts at login")
	}
	return true
}

// checkService reports whether an installed service is known to be sound. If not, it prints a row that says why.
func (s *status) checkService(ctx context.Context, label string, installed userService, remedy string) (state service.State, sound bool) {
	state, err := installed.State(ctx)
	if err != nil {
		s.row(label, "is installed, but cannot be checked: "+err.Error())
		return state, false
	}
	flaw := installed.flaw(ctx, state)
	if flaw != "" {
		s.row(label, flaw)
		s.fault(terminal.Printable("To mend the service of " + installed.noun + ", run `" + remedy + "`."))
	}
	return state, flaw == ""
}

// showHistory also gives the plan's limits, which only transcripts have. It creates no history where there is none.
func (s *status) showHistory(ctx context.Context, stderr io.Writer, wantsTelemetry bool) error {
	showSources := func(lastHeard time.Time) {
		if wantsTelemetry {
			s.row("Last heard", describeLastHeard(lastHeard, time.Now()))
		}
		s.showTranscripts()
	}
	store, err := local.OpenHistory(ctx, s.codexHomes, stderr)
	if errors.Is(err, local.ErrNoHistory) {
		showSources(time.Time{})
		return nil
	}
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	heard, err := store.LastReceived(ctx)
	if err != nil {
		return err
	}
	showSources(heard)
	plans, err := store.Plans(ctx)
	for _, line := range view.PlanLines(plans, time.Now()) {
		s.row("Limits", line)
	}
	return err
}

func (s *status) showTranscripts() {
	if codexhome.TranscriptsAreOff() {
		s.row("Transcripts", "are not read, as "+codexhome.TranscriptsVariable+" is off")
	} else {
		s.row("Transcripts", "are read from "+strings.Join(s.codexHomes.Dirs(), " and "))
	}
}

func describeLastHeard(heard, now time.Time) string {
	if heard.IsZero() {
		return "never"
	}
	text := heard.Local().Format("2006-01-02 15:04:05 MST")
	if ago := now.Sub(heard).Round(time.Second); ago >= 0 && ago < 24*time.Hour {
		text += fmt.Sprintf(", %v ago", ago)
	}
	return text
}
