package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const (
	restartServer = "Done. If the Codex TUI has run before, restart its background server:\n\n  " + launch.RestartServerCommand
	// withoutService ends each message about a collector's service that cannot be had.
	withoutService = "To do without a service, run `otelcol-codex setup --no-service` and start `otelcol-codex` yourself"
)

// planCollector puts the secret last, so that a setup that fails locks no Codex out.
func (o options) planCollector(ctx context.Context, home local.Home, layers launch.Config) (plan, error) {
	p := plan{done: restartServer, next: "Then use Codex as usual, and check with `otelcol-codex status`."}
	config, err := readCodexConfig()
	if err != nil {
		return p, err
	}
	address, err := o.chooseAddress(ctx, home, config)
	if err != nil {
		return p, err
	}
	keptSecret, err := home.Secret()
	if err != nil {
		return p, err
	}
	secret := config.secretFor(address, keptSecret)
	running, _ := home.Running()
	exporters, err := config.exportersFor(ctx, layers, destination{Receiver: address.Receiver(), secret: secret, running: running})
	if err != nil {
		return p, err
	}
	edit, err := config.edit(exporters)
	if err != nil {
		return p, err
	}
	if edit != nil {
		p.add(edit...)
		p.add(codexCheck(ctx, exporters))
	}
	p.add(addressChange(home, address)...)
	if err := o.planStart(ctx, &p, home, address); err != nil {
		return p, err
	}
	// The time of the secret's file also tells `status` when Codex's exporters last changed.
	if edit != nil || secret != keptSecret {
		p.add(secretChange(home, keptSecret, secret, "Have the collector take only records that come with this secret."))
	}

	if err := layers.Environment(os.Environ()).Obstacle(exporters[launch.Logs]); err != nil {
		p.notes = append(p.notes, terminal.Printable("Nothing will be recorded while "+err.Error()+"."))
	}
	layers.User = exporters
	p.notes = append(p.notes, unrecordedProfiles(layers, address.Receiver())...)
	return p, nil
}

// usableSecret matches what needs no escape in TOML or in a header.
var usableSecret = regexp.MustCompile(`\A\w{16,}\z`)

// secretFor keeps the secret for as long as the address stays. At an address that is given up, another program may have got it.
func (c codexConfig) secretFor(address local.Address, kept string) string {
	for _, signal := range c.added {
		if !address.Receiver().Gets(signal, c.exporters[signal]) {
			return rand.Text()
		}
	}
	for _, secret := range []string{kept, c.secret()} {
		if usableSecret.MatchString(secret) {
			return secret
		}
	}
	return rand.Text()
}

// codexCheck fails if Codex can start now, and cannot once its config has the exporters.
func codexCheck(ctx context.Context, exporters launch.Exporters) change {
	startsNow := codex().Starts(ctx, nil) == nil
	return change{apply: func(ctx context.Context) error {
		if !startsNow {
			return nil
		}
		if err := codex().Starts(ctx, exporters); err != nil {
			return fmt.Errorf("with these exporters, Codex would not start: %w", err)
		}
		return nil
	}}
}

// addressChange plans to give the collector an address, or with the zero one to take it away.
func addressChange(home local.Home, address local.Address) []change {
	before, err := home.ChosenAddress()
	if err == nil && before == address {
		return nil
	}
	summary := fmt.Sprintf("Have the collector listen on %s for gRPC, and on %s for HTTP.", address.GRPC, address.HTTP)
	if address == (local.Address{}) {
		summary = "Remove the collector's own address."
	}
	receiver, _ := home.Running()
	held := listeningAt(receiver)
	return []change{{
		summary: summary,
		apply:   func(context.Context) error { return home.ChooseAddress(address) },
		takeBack: func(ctx context.Context) error {
			var notBack error
			if before == (local.Address{}) && held.HTTP == local.SharedAddress().HTTP {
				notBack = moveBack(ctx, home, held)
			}
			return errors.Join(notBack, home.ChooseAddress(before))
		},
	}}
}

// moveBack returns the collector to where it listened before any address was chosen.
// Taking the choice back would not do that, as a collector that is running moves only to an address that is chosen.
func moveBack(ctx context.Context, home local.Home, held local.Address) error {
	if _, running := home.Running(); !running {
		return nil
	}
	if err := home.ChooseAddress(local.SharedAddress()); err != nil {
		return err
	}
	if awaitCollector(ctx, home, held) != held {
		return fmt.Errorf("the collector has not gone back to %s. Start it again", held.HTTP)
	}
	return nil
}

// secretChange plans to replace the collector's secret. An empty one is none.
func secretChange(home local.Home, before, after, summary string) change {
	set := func(secret string) error {
		if secret == "" {
			return home.RemoveSecret()
		}
		return home.SetSecret(secret)
	}
	return change{
		summary: summary,
		apply:   func(context.Context) error { return set(after) },
		takeBack: func(context.Context) error {
			if now, _ := home.Secret(); now == before {
				return nil
			}
			return set(before)
		},
	}
}

// planStart adds the steps after which the collector listens at the address, or a note on how to start it.
func (o options) planStart(ctx context.Context, p *plan, home local.Home, address local.Address) error {
	receiver, running := home.Running()
	if o.noService {
		if !running {
			p.notes = append(p.notes, "No collector is running. Start it with:\n\n  otelcol-codex")
		} else if listeningAt(receiver) != address {
			p.add(collectorCheck(home, address, "its terminal"))
		}
		return nil
	}
	s, err := collectorRole.service(home)
	if err != nil {
		return &noServiceError{err}
	}
	install, err := s.installation(ctx, nil, nil)
	if err != nil {
		return &noServiceError{err}
	}
	if running && !s.IsInstalled() {
		install.details = append(install.details, "A collector is already running. The service takes over when you stop that one.")
	}
	p.add(install, collectorCheck(home, address, s.LogHint()))
	return nil
}

// noServiceError reports that the collector can only be started by hand.
type noServiceError struct{ cause error }

func (e *noServiceError) Error() string { return e.cause.Error() + ".\n" + withoutService }

const (
	startLimit = 20 * time.Second
	startPoll  = 100 * time.Millisecond
)

// awaitCollector returns where the collector listens, as soon as that is the address, or else after startLimit.
func awaitCollector(ctx context.Context, home local.Home, address local.Address) (listening local.Address) {
	for start := time.Now(); time.Since(start) < startLimit && ctx.Err() == nil; time.Sleep(startPoll) {
		receiver, _ := home.Running()
		listening = listeningAt(receiver)
		if listening != address {
			continue
		}
		// A collector that is starting or moving may not yet have replaced the address that was told before.
		if takesConnections(ctx, address.HTTP) {
			return listening
		}
		listening = local.Address{}
	}
	return listening
}

// collectorCheck fails unless the collector comes to listen at the address. One that is running moves there by itself.
func collectorCheck(home local.Home, address local.Address, logHint string) change {
	return change{apply: func(ctx context.Context) error {
		listening := awaitCollector(ctx, home, address)
		if listening == address {
			return nil
		}
		if !listening.HTTP.IsValid() {
			return errors.New("the collector has not started. Its log: " + logHint)
		}
		return fmt.Errorf("the collector that is running stays at %s, as it is of an earlier release or its config names that address.\n"+
			"Stop it and run setup again, or keep its address with --port %d", listening.HTTP, listening.HTTP.Port())
	}}
}

// planUndo puts Codex's config first, so that Codex is never left sending to a free port.
func (o options) planUndo(ctx context.Context, home local.Home) (plan, error) {
	p := plan{done: "Done."}
	config, err := readCodexConfig()
	if err != nil {
		return p, err
	}
	p.changes, err = config.restoration()
	if err != nil {
		return p, err
	}
	if len(p.changes) > 0 {
		p.done = restartServer
	}
	if o.noService {
		// A service that stays must not go back to the address that all users share.
		if _, stays := collectorRole.installed(home); !stays {
			p.add(addressChange(home, local.Address{})...)
		}
	} else if err := planRemovals(ctx, &p, home, config); err != nil {
		return p, err
	}
	if !home.SecretWritten().IsZero() {
		secret, _ := home.Secret() // One that cannot be read can still be removed.
		const summary = "Remove the collector's secret. A collector that you run will take records from any user of this machine."
		p.add(secretChange(home, secret, "", summary))
	}
	return p, nil
}

// planRemovals adds the steps that remove both services, and the collector's address.
func planRemovals(ctx context.Context, p *plan, home local.Home, config codexConfig) error {
	collector, collectorErr := collectorRole.removal(ctx, home)
	guard, guardErr := guardRole.removal(ctx, home)
	if err := errors.Join(collectorErr, guardErr); err != nil {
		return fmt.Errorf("%w.\nTo restore only Codex's config, add --no-service", err)
	}
	p.add(addressChange(home, local.Address{})...)
	p.add(collector...)
	p.add(guard...)
	if collector != nil {
		p.notes = append(p.notes, terminal.Printable("The history stays in "+string(home)), config.leftPointingAt(home))
	} else if _, running := home.Running(); running {
		p.notes = append(p.notes, "The collector that you started yourself is still running.")
	}
	return nil
}
