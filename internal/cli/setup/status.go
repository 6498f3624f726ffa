package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// Status returns the `status` command.
func Status() *cobra.Command {
	return &cobra.Command{
		Use:          "status",
		Short:        "Say whether the collector runs and Codex points at it",
		Long:         "Say whether the collector runs, whether Codex points at it, and when it last heard from Codex.\nThe exit code is 0 if the first two hold, and otherwise 1.",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			home, err := local.DefaultHome()
			if err != nil {
				return err
			}
			return showStatus(command.Context(), home, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
}

func showStatus(ctx context.Context, home local.Home, out, stderr io.Writer) error {
	row := func(label, text string) { fmt.Fprintf(out, "%-14s %s\n", label, terminal.Printable(text)) }
	service, err := newUserService(home, defaultPort)
	installed := err == nil && service.installed()
	runningURL, running := home.Running()
	switch {
	case running && installed:
		row("Collector", "running at "+cmp.Or(runningURL, "no HTTP address")+", and starts at login")
	case running:
		row("Collector", "running at "+cmp.Or(runningURL, "no HTTP address")+", and does not start at login")
	case installed:
		row("Collector", "not running, though it is installed. Its log: "+logHint(home))
	default:
		row("Collector", "not running")
	}

	exporters, configErr := launch.ReadExporters(launch.SystemConfig, launch.UserConfig())
	works := running && configErr == nil
	for _, signal := range launch.Signals() {
		exporter, set := exporters[signal]
		arrives := set && portOf(runningURL) != 0 && portOf(runningURL).receives(signal, exporter)
		works = works && arrives && exporter.Proxy() == ""
		switch label := "Codex's " + string(signal); {
		case arrives && exporter.Proxy() != "":
			row(label, "go "+describeProxy(exporter))
		case arrives:
			row(label, "go to the collector")
		case set:
			row(label, fmt.Sprintf("go %s, as %s says", describeDestination(exporter), exporter.File))
		default:
			row(label, "go nowhere: otel."+signal.Key()+" is not set")
		}
	}

	heard, historyErr := lastHeard(ctx, home, stderr)
	if historyErr == nil {
		row("Last heard", describeLastHeard(heard, time.Now()))
	}
	switch {
	case configErr != nil || historyErr != nil:
		return errors.Join(configErr, historyErr)
	case !works:
		fmt.Fprintln(out, "\nCodex's runs are not being recorded. To mend that, run `otelcol-codex setup`.")
		return &exit.Error{Code: 1}
	case heard.IsZero():
		fmt.Fprintf(out, "\nIf you have used the Codex TUI since setup, restart its background server: %s\n", launch.RestartServerCommand)
	}
	return nil
}

// describeDestination leaves out the parts of a URL that may hold a credential.
func describeDestination(exporter launch.Exporter) string {
	endpoint, err := url.Parse(exporter.Endpoint)
	switch {
	case exporter.Endpoint == "":
		return "nowhere"
	case err != nil || endpoint.Host == "":
		return "to an endpoint that is not a URL"
	}
	return terminal.Printable("to " + endpoint.Scheme + "://" + endpoint.Host + endpoint.Path)
}

// describeProxy says where an exporter with a proxy sends, and how to mend that.
func describeProxy(exporter launch.Exporter) string {
	return "to the proxy in " + exporter.Proxy() + ", content and all. Add 127.0.0.1 and localhost to NO_PROXY in your shell's profile"
}

// lastHeard creates no history where there is none.
func lastHeard(ctx context.Context, home local.Home, stderr io.Writer) (time.Time, error) {
	if _, err := os.Stat(home.History()); errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	}
	store := home.NewStore(stderr)
	heard, err := store.LastHeard(ctx)
	return heard, errors.Join(err, store.Close())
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
