// Package hook is the command that Codex runs at each hook event. It turns the
// payload into one OTLP log record.
//
// Codex waits for a hook, shows or feeds to the model what it prints, and
// blocks the action if it exits 2. So this one is quick and silent, and succeeds.
package hook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const (
	// timeLimit leaves the rest of a second for the process to start and end.
	timeLimit       = 700 * time.Millisecond
	maxPayloadBytes = 32 << 20

	failFlag     = "fail-on-error"
	failVariable = "LANGFUSE_CODEX_FAIL_ON_ERROR"
)

// Command returns the `hook` command.
func Command() *cobra.Command {
	var content, fail bool
	outcome := func(err error) error {
		if fail || strings.EqualFold(strings.TrimSpace(os.Getenv(failVariable)), "true") {
			return err
		}
		return nil
	}
	command := &cobra.Command{
		Use:   "hook",
		Short: "Send one Codex hook payload, from standard input, as an OTLP log record",
		Long: `Send one Codex hook payload, from standard input, as an OTLP log record.

The standard OTEL_EXPORTER_OTLP_* variables say where to; the default is the
collector that you have set up, or else this machine's port 4318. Only IDs and
names are sent. Whatever happens, it prints nothing and exits 0 within a second.`,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, args []string) error {
			err := run(command.Context(), command.InOrStdin(), codex.Disclosure(content))
			return outcome(errors.Join(err, cobra.NoArgs(command, args)))
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// Parsing stopped at the bad flag, which may stand before this one.
		fail = fail || slices.Contains(os.Args, "--"+failFlag)
		return outcome(err)
	})
	command.Flags().BoolVar(&content, "capture-content", false, "also send prompts, answers, tool arguments and tool responses")
	command.Flags().BoolVar(&fail, failFlag, false,
		"print an error and exit 1 if the record is not delivered (or set "+failVariable+"=true)")
	return command
}

// run gives up at the time limit, even on a read that cannot be interrupted.
func run(ctx context.Context, stdin io.Reader, disclosure codex.Disclosure) error {
	done := make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		// A panic would exit 2, which tells Codex to block the tool call.
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		done <- send(ctx, stdin, disclosure)
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(timeLimit):
		return fmt.Errorf("gave up after %v: standard input did not end, or the collector did not answer", timeLimit)
	}
}

func send(ctx context.Context, stdin io.Reader, disclosure codex.Disclosure) error {
	now := time.Now()
	payload, err := readPayload(stdin)
	if err != nil {
		return err
	}
	// A mistyped label is reported, and does not cost the record.
	resource, resourceErr := otelenv.Resource()
	logs, err := newRecord(payload, disclosure, resource, now)
	if err != nil {
		return err
	}
	destination, err := chooseDestination()
	if err != nil {
		return err
	}
	return errors.Join(resourceErr, destination.SendLogs(ctx, logs))
}

// chooseDestination gives the secret of the user's collector to that collector alone.
// Once `setup` has run, it is also the default: the usual port may be another user's.
func chooseDestination() (otelenv.Destination, error) {
	secret, receiver := ownCollector()
	if secret == "" {
		return otelenv.Logs.Destination(nil)
	}
	if receiver == (launch.Receiver{}) && !otelenv.Logs.HasEndpoint() {
		return otelenv.Destination{}, errors.New("your collector is not running. `otelcol-codex status` says more")
	}
	return otelenv.Logs.DestinationOr(receiver, func(target launch.Exporter) map[string]string {
		if !receiver.Gets(launch.Logs, target) {
			return nil
		}
		return map[string]string{local.SecretHeader: secret}
	})
}

// ownCollector returns no secret until `setup` has run, and no receiver while the collector is down.
func ownCollector() (secret string, receiver launch.Receiver) {
	home, err := local.DefaultHome()
	if err != nil {
		return "", launch.Receiver{}
	}
	secret, _ = home.Secret() // A hook goes on without it.
	receiver, _ = home.Running()
	return secret, receiver
}

func readPayload(stdin io.Reader) ([]byte, error) {
	payload, err := io.ReadAll(io.LimitReader(stdin, maxPayloadBytes+1))
	if len(payload) > maxPayloadBytes {
		// Codex would report a broken pipe as the hook's failure.
		_, err = io.Copy(io.Discard, stdin)
		return nil, errors.Join(fmt.Errorf("the hook payload is larger than %d MiB", maxPayloadBytes>>20), err)
	}
	return bytes.TrimPrefix(payload, []byte("\ufeff")), err
}

func newRecord(payload []byte, disclosure codex.Disclosure, resource []otelenv.Pair, now time.Time) (plog.Logs, error) {
	logs := plog.NewLogs()
	source := logs.ResourceLogs().AppendEmpty()
	source.Resource().Attributes().PutStr(string(semconv.ServiceNameKey), "codex")
	put(source.Resource().Attributes(), resource)
	scope := source.ScopeLogs().AppendEmpty()
	scope.Scope().SetName("github.com/spawnlink/otelcol-codex/hook")
	record := scope.LogRecords().AppendEmpty()
	record.SetTimestamp(pcommon.NewTimestampFromTime(now))
	record.SetObservedTimestamp(record.Timestamp())
	record.SetSeverityNumber(plog.SeverityNumberInfo)
	put(record.Attributes(), otelenv.RunScope())
	return logs, codex.HookAttributes(payload, disclosure, record.Attributes())
}

func put(attributes pcommon.Map, pairs []otelenv.Pair) {
	for _, pair := range pairs {
		// A receiver refuses a whole request for one string that is not UTF-8.
		attributes.PutStr(strings.ToValidUTF8(pair.Key, "\ufffd"), strings.ToValidUTF8(pair.Value, "\ufffd"))
	}
}
