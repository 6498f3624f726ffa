package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

const outOfReach = `The guard cannot reach the private server of the desktop app or of the IDE extension,
so it does not stop their sessions. Nor does it see codex exec or codex --no-daemon:
for those, use otelcol-codex wrap.`

type guardOptions struct {
	consent
	undo   bool
	limits limit.Limits
}

// guardCommand returns `setup guard`.
func guardCommand() *cobra.Command {
	var o guardOptions
	command := &cobra.Command{
		Use:   "guard",
		Short: "Keep a guard running, which stops a session of the TUI that runs away",
		Long: `Install "otelcol-codex guard" as a service of yours (systemd or launchd). It watches
the TUI's background server. Run this again to change the limits.

A guard needs no telemetry, so this leaves Codex's config and its exporters alone.

` + outOfReach,
		Example:      "  otelcol-codex setup guard --max-cost 20 --max-plan 90",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			if !o.undo && !o.limits.IsSet() {
				return errors.New("give a limit, as in: otelcol-codex setup guard --max-cost 20")
			}
			return o.carryOut(command.Context(), command.OutOrStdout(), o.plan)
		},
	}
	flags := command.Flags()
	o.register(flags)
	o.limits.Register(flags, "stop a prompt's work")
	flags.BoolVar(&o.undo, "undo", false, "stop the guard and remove its service")
	command.MarkFlagsMutuallyExclusive("undo", "max-cost")
	command.MarkFlagsMutuallyExclusive("undo", "max-plan")
	return command
}

// arguments returns those of the guard's command.
func (o guardOptions) arguments() []string {
	arguments := []string{"guard"}
	if o.limits.MaxCost > 0 {
		arguments = append(arguments, string(limit.CostFlag), o.limits.MaxCost.String())
	}
	if o.limits.MaxPlan > 0 {
		arguments = append(arguments, string(limit.PlanFlag), o.limits.MaxPlan.String())
	}
	return arguments
}

func (o guardOptions) plan(ctx context.Context, home local.Home) (plan, error) {
	if o.undo {
		removal, err := guardRole.removal(ctx, home)
		return plan{changes: removal, done: "Done."}, err
	}
	withoutService := func(err error) error {
		return fmt.Errorf("%w.\nTo do without a service, keep this running yourself: otelcol-codex %s", err, strings.Join(o.arguments(), " "))
	}
	s, err := guardRole.service(home)
	if err != nil {
		return plan{}, withoutService(err)
	}
	// A service has none of this shell's variables.
	codexHome, err := filepath.Abs(codexhome.Dir())
	if err != nil {
		return plan{}, err
	}
	install, err := s.installation(ctx, o.arguments(), map[string]string{"CODEX_HOME": codexHome})
	if err != nil {
		return plan{}, withoutService(err)
	}
	return plan{
		changes: []change{install, guardCheck(s)},
		done:    terminal.Printable("Done. The guard watches the TUI's background server in " + codexHome + ", whenever that runs."),
		notes:   []string{outOfReach},
		next:    terminal.Printable("Check with `otelcol-codex status`. Its log: " + s.LogHint()),
	}, nil
}

// guardTrial is how long a guard must last. It is shorter than the wait after which a failed service is started again.
const guardTrial = time.Second

// guardCheck fails if the guard ends as soon as it has started.
func guardCheck(s userService) change {
	return change{apply: func(ctx context.Context) error {
		time.Sleep(guardTrial)
		state, err := s.State(ctx)
		if err == nil && state.PID == 0 {
			return errors.New("the guard has not started. Its log: " + s.LogHint())
		}
		return err
	}}
}
