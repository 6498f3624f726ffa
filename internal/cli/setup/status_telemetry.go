package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const answerLimit = 3 * time.Second

// need is what it would take for a run to be recorded. Of several, the greatest counts.
type need int

const (
	needsNothing need = iota
	// needsUser is for a fault whose row says what to do.
	needsUser
	// needsStart is for a collector that the user starts by hand, and has not.
	needsStart
	// needsSetup is for a fault that setup may mend.
	needsSetup
)

// telemetryCheck follows a record from Codex to the collector.
type telemetryCheck struct {
	*status
	layers launch.Config
	// receiver is where the collector listens or, if it is not running, where it would.
	receiver launch.Receiver
	running  bool
	// byHand is set if setup has run, and has installed no service.
	byHand bool
	need   need
}

// hasCollector reports whether the user has ever asked for one, and not undone that.
func (s *status) hasCollector() bool {
	_, installed := collectorRole.installed(s.home)
	_, running := s.home.Running()
	return installed || running || !s.home.SecretWritten().IsZero()
}

// showTelemetry fails if Codex cannot load its config.
func (s *status) showTelemetry(ctx context.Context) error {
	layers, configErr := codex().Config(ctx)
	c := telemetryCheck{status: s, layers: layers}
	c.showCollector(ctx)
	exporters := launch.Exporters{}
	for _, signal := range launch.Signals() {
		exporter, err := layers.InEffect(signal, "")
		configErr = cmp.Or(configErr, err)
		text, need := c.describeExporter(ctx, signal, exporter)
		c.report("Codex's "+string(signal), text, need)
		if need == needsNothing {
			exporters[signal] = exporter
		}
	}
	if configErr != nil {
		return configErr
	}
	c.showTUI(ctx, exporters)
	if c.need == needsNothing {
		c.addNotes()
	} else {
		s.fault("Codex's telemetry is not being recorded here." + c.advice(ctx))
	}
	return nil
}

func (c *telemetryCheck) report(label, text string, need need) {
	c.row(label, text)
	c.need = max(c.need, need)
}

func (c *telemetryCheck) showCollector(ctx context.Context) {
	const label = "Collector"
	collector, installed := collectorRole.installed(c.home)
	c.byHand = !installed && !c.home.SecretWritten().IsZero()
	c.receiver, c.running = c.home.Running()
	address, addressErr := c.home.Address()
	if !c.running {
		c.receiver = address.Receiver()
	}
	answers := c.running && !launch.IsCutOff() && c.answers(ctx)
	runningAt := "running at " + cmp.Or(c.receiver.HTTP, c.receiver.GRPC)
	switch {
	case addressErr != nil:
		c.report(label, "cannot start: "+addressErr.Error(), needsSetup)
	case !c.running && installed:
		c.report(label, "not running, though it is installed. Its log: "+collector.LogHint(), needsSetup)
	case !c.running && c.byHand:
		c.report(label, "not running", needsStart)
	case !c.running:
		c.report(label, "not running", needsSetup)
	case launch.IsCutOff():
		c.report(label, runningAt+", out of reach of Codex's sandbox. To check it, run this outside", needsUser)
	case answers && installed:
		c.row(label, runningAt)
	case answers:
		c.row(label, runningAt+", and does not start at login")
	case installed:
		c.report(label, "has started, but does not answer", needsSetup)
	default:
		c.report(label, "has started, but does not answer. Stop it, and start it again", needsUser)
	}
	if installed && !launch.IsCutOff() {
		const label = "Its service"
		if _, sound := c.checkService(ctx, label, collector, "otelcol-codex setup"); sound {
			c.row(label, "starts at login")
		}
	}
}

// answers reports whether the running collector takes a record that has its secret.
func (c *telemetryCheck) answers(ctx context.Context) bool {
	own := c.receiver.Exporter(launch.Logs, launch.HTTP)
	if c.receiver.HTTP == "" {
		own = c.receiver.Exporter(launch.Logs, launch.GRPC)
	}
	secret, _ := c.home.Secret() // The collector cannot read it either, and refuses.
	own.Headers = map[string]string{local.SecretHeader: secret}
	return try(ctx, own) == nil
}

// describeExporter sends nothing to an address unless the user's own collector holds it.
func (c *telemetryCheck) describeExporter(ctx context.Context, signal launch.Signal, exporter launch.Exporter) (string, need) {
	env := c.layers.Environment(os.Environ())
	if !exporter.IsSet() {
		return "go nowhere: otel." + signal.Key() + " is not set", needsSetup
	}
	if err := env.Obstacle(exporter); err != nil {
		return "go nowhere: " + err.Error(), needsUser
	}
	if !c.receiver.Gets(signal, exporter) {
		return fmt.Sprintf("go %s, as set by %s", exporter.Destination(), exporter.Source), needsSetup
	}
	if err := env.Proxy(exporter); err != nil {
		return "do not arrive: " + err.Error(), needsSetup
	}
	port := launch.LoopbackAddress(exporter.Endpoint)
	switch {
	case launch.IsCutOff():
	case !c.running && tryListening(ctx, port) != nil:
		return fmt.Sprintf("go to another program, which listens on %s", port), needsSetup
	case !c.running:
		return "go to the collector, once it runs", needsNothing
	case try(ctx, exporter) != nil:
		return "go to the collector, which does not take them", needsSetup
	}
	return "go to the collector", needsNothing
}

// showTUI has a row only if the exporters, which go to the collector, would fail in the TUI.
func (c *telemetryCheck) showTUI(ctx context.Context, exporters launch.Exporters) {
	const label = "Codex's TUI"
	if len(exporters) > 0 && !launch.IsCutOff() {
		refusal, refused := errors.AsType[*launch.StartError](codex().Starts(ctx, exporters))
		if refused && codex().Starts(ctx, nil) == nil {
			c.report(label, "does not start with these exporters: "+refusal.Error(), needsSetup)
		}
	}
	if started := c.layers.ServerStart(ctx); !started.IsZero() && started.Before(c.home.SecretWritten()) {
		c.report(label, "is not recorded: its background server is older than the setup. Run: "+launch.RestartServerCommand, needsUser)
	}
}

// addNotes tells what could be better about telemetry that works.
func (c *telemetryCheck) addNotes() {
	c.notes = append(c.notes, unrecordedProfiles(c.layers, c.receiver)...)
	chosen, _ := c.home.ChosenAddress() // An error has its row.
	shared := local.SharedAddress()
	if listeningAt(c.receiver) == shared && chosen != shared {
		c.notes = append(c.notes, "All users of this machine share these ports. While your collector is down, another user's "+
			"could get your exports. `"+c.setupCommand()+"` gives you an address of your own.")
	}
	if c.home.SecretWritten().IsZero() {
		c.notes = append(c.notes,
			"Any user of this machine can write to your history. `otelcol-codex setup` gives the collector a secret.",
			"The TUI's background server keeps the config of its first launch, until: "+launch.RestartServerCommand)
	}
}

// setupCommand keeps to the user's choice between a service and none.
func (c *telemetryCheck) setupCommand() string {
	if c.byHand {
		return "otelcol-codex setup --no-service"
	}
	return "otelcol-codex setup"
}

// advice never names a setup that would refuse.
func (c *telemetryCheck) advice(ctx context.Context) string {
	if c.need == needsUser {
		return ""
	}
	if c.need == needsStart {
		return " To mend that, start the collector: run `otelcol-codex`, and leave it running."
	}
	for _, signal := range launch.Signals() {
		if exporter, _ := c.layers.InEffect(signal, ""); exporter.Sends() && !exporter.IsLoopback() {
			return " They go to another collector, such as your team's gateway."
		}
	}
	_, err := options{noService: c.byHand}.planCollector(ctx, c.home, c.layers)
	if _, lacksService := errors.AsType[*noServiceError](err); lacksService {
		return " To mend that, run `otelcol-codex setup --no-service`, and start `otelcol-codex` yourself."
	}
	if err != nil {
		return " What stands in the way: " + err.Error() + "."
	}
	return " To mend that, run `" + c.setupCommand() + "`."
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
