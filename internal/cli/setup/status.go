package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const answerLimit = 3 * time.Second

// Status returns the `status` command.
func Status() *cobra.Command {
	var homes local.CodexHomes
	command := &cobra.Command{
		Use:          "status",
		Short:        "Say whether Codex's telemetry would be recorded, and how far the ChatGPT plan is used",
		Long:         "Say whether the telemetry of a run of Codex from this shell would be recorded, when the collector\nlast heard from Codex, and how far the ChatGPT plan is used.\nThe exit code is 0 if it would be recorded, and otherwise 1.",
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

// status is a report that is being written.
type status struct {
	home local.Home
	// codexHomes are those whose plan it shows. Codex's config is always that of this shell.
	codexHomes local.CodexHomes
	out        io.Writer
	// needsSetup is set by a fault that setup may mend, and needsUser by one whose row says what to do.
	needsSetup, needsUser bool
}

func (s *status) row(label, text string) {
	fmt.Fprintf(s.out, "%-14s %s\n", label, terminal.Printable(text))
}

func (s *status) show(ctx context.Context, stderr io.Writer) error {
	receiver := s.showCollector(ctx)
	layers, configErr := codex().Config(ctx)
	for _, signal := range launch.Signals() {
		exporter, err := layers.InEffect(signal, "")
		configErr = cmp.Or(err, configErr)
		s.row("Codex's "+string(signal), s.describeExporter(ctx, signal, exporter, receiver, layers.Environment(os.Environ())))
	}
	if started := layers.ServerStart(ctx); !started.IsZero() && started.Before(s.home.SecretWritten()) {
		s.row("Codex's TUI", "is not recorded: its background server is older than the setup. Run: "+launch.RestartServerCommand)
		s.needsUser = true
	}
	if err := errors.Join(configErr, s.showHistory(ctx, stderr)); err != nil {
		return err
	}
	if s.needsSetup || s.needsUser {
		fmt.Fprintln(s.out, "\nCodex's telemetry is not being recorded here."+s.advice(ctx, layers))
		return &exit.Error{Code: 1}
	}
	notes := unrecordedProfiles(layers, receiver)
	if s.home.SecretWritten().IsZero() {
		notes = append(notes, "Any user of this machine can write to your history. `otelcol-codex setup` gives the collector a secret.",
			"The TUI's background server keeps the config of its first launch, until: "+launch.RestartServerCommand)
	}
	for _, note := range notes {
		fmt.Fprintln(s.out, "\n"+note)
	}
	return nil
}

// showHistory also gives the plan's limits, which only transcripts have. It creates no history where there is none.
func (s *status) showHistory(ctx context.Context, stderr io.Writer) error {
	store, err := local.OpenHistory(ctx, s.codexHomes, stderr)
	if errors.Is(err, local.ErrNoHistory) {
		s.showSources(time.Time{})
		return nil
	}
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	heard, err := store.LastHeard(ctx)
	if err != nil {
		return err
	}
	s.showSources(heard)
	plans, err := store.Plans(ctx)
	for _, line := range view.PlanLines(plans, time.Now()) {
		s.row("Limits", line)
	}
	return err
}

func (s *status) showSources(lastHeard time.Time) {
	s.row("Last heard", describeLastHeard(lastHeard, time.Now()))
	if codexhome.TranscriptsAreOff() {
		s.row("Transcripts", "are not read, as "+codexhome.TranscriptsVariable+" is off")
	} else {
		s.row("Transcripts", "are read from "+strings.Join(s.codexHomes.Dirs(), " and "))
	}
}

// advice never names a setup that would refuse.
func (s *status) advice(ctx context.Context, layers launch.Config) string {
	if !s.needsSetup {
		return ""
	}
	for _, signal := range launch.Signals() {
		if exporter, _ := layers.InEffect(signal, ""); exporter.Sends() && !exporter.IsLoopback() {
			return " They go to another collector, such as your team's gateway."
		}
	}
	_, err := options{}.planSetup(ctx, s.home, layers)
	switch {
	case err == nil:
		return " To mend that, run `otelcol-codex setup`."
	case errors.Is(err, errNoServiceManager):
		return " To mend that, start `otelcol-codex` and run `otelcol-codex setup --no-service`."
	}
	return " What stands in the way: " + err.Error() + "."
}

// showCollector returns where it listens.
func (s *status) showCollector(ctx context.Context) launch.Receiver {
	service, err := newUserService(s.home, defaultPort.withGRPCBelow())
	installed := err == nil && service.installed()
	receiver, running := s.home.Running()
	secret, _ := s.home.Secret()
	own := receiver.Exporter(launch.Logs, launch.HTTP)
	if receiver.HTTP == "" {
		own = receiver.Exporter(launch.Logs, launch.GRPC)
	}
	own.Headers = map[string]string{local.SecretHeader: secret}
	answers := running && !launch.IsCutOff() && try(ctx, own) == nil
	s.needsSetup = !answers
	switch address := cmp.Or(receiver.HTTP, receiver.GRPC); {
	case answers && installed:
		s.row("Collector", "running at "+address+", and starts at login")
	case answers:
		s.row("Collector", "running at "+address+", and does not start at login")
	case running && launch.IsCutOff():
		s.row("Collector", "running at "+address+", out of reach of Codex's sandbox. To check it, run this outside")
		s.needsSetup = false
		s.needsUser = true
	case running:
		s.row("Collector", "has started, but does not answer. Stop it, and start it again")
		s.needsSetup, s.needsUser = installed, true
	case installed:
		s.row("Collector", "not running, though it is installed. Its log: "+logHint(s.home))
	default:
		s.row("Collector", "not running")
	}
	return receiver
}

func (s *status) describeExporter(ctx context.Context, signal launch.Signal, exporter launch.Exporter, receiver launch.Receiver, env launch.Environment) string {
	obstacle := env.Obstacle(exporter)
	switch {
	case !exporter.IsSet():
		s.needsSetup = true
		return "go nowhere: otel." + signal.Key() + " is not set"
	case obstacle != nil:
		s.needsUser = true
		return "go nowhere: " + obstacle.Error()
	case !receiver.Gets(signal, exporter):
		s.needsSetup = true
		return fmt.Sprintf("go %s, as set by %s", exporter.Destination(), exporter.Source)
	}
	if err := env.Proxy(exporter); err != nil {
		s.needsSetup = true
		return "do not arrive: " + err.Error()
	}
	if !launch.IsCutOff() && try(ctx, exporter) != nil {
		s.needsSetup = true
		return "go to the collector, which does not take them"
	}
	return "go to the collector"
}

// try makes an empty export by way of an exporter's address and headers. That leaves no trace in the history.
func try(ctx context.Context, exporter launch.Exporter) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	if base, isTraces := strings.CutSuffix(exporter.Endpoint, string(launch.Traces)); isTraces {
		exporter.Endpoint = base + string(launch.Logs)
	}
	destination, err := otelenv.Loopback(exporter)
	if err != nil {
		return err
	}
	return destination.SendLogs(ctx, plog.NewLogs())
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
