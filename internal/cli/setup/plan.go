package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// plan is what setup will do, and what is then left for the user to know or do.
type plan struct {
	changes []change
	notes   []string
}

// change is one thing that setup does.
type change struct {
	summary string
	details []string
	apply   func() error
	// takeBack, unless nil, undoes it when a later change fails.
	takeBack func() error
}

// apply makes all of the changes or, as far as they can be taken back, none.
func (p plan) apply() error {
	for i, c := range p.changes {
		err := c.apply()
		if err == nil {
			continue
		}
		for _, made := range slices.Backward(p.changes[:i]) {
			if made.takeBack != nil {
				err = errors.Join(err, made.takeBack())
			}
		}
		return err
	}
	return nil
}

// usableSecret matches what needs no escape in TOML or in a header.
var usableSecret = regexp.MustCompile(`\A\w{16,}\z`)

// planSetup puts the secret last, so that a setup that fails locks no Codex out.
func (o options) planSetup(ctx context.Context, home local.Home, layers launch.Config) (p plan, err error) {
	config, err := readCodexConfig()
	if err != nil {
		return p, err
	}
	ports, err := o.choosePorts(ctx, home, config)
	if err != nil {
		return p, err
	}
	kept, err := home.Secret()
	if err != nil {
		return p, err
	}
	secret := cmp.Or(usableSecret.FindString(kept), usableSecret.FindString(config.secret()), rand.Text())
	exporters, err := config.exportersFor(layers, ports.receiver(), secret)
	if err != nil {
		return p, err
	}
	edit, err := config.edit(exporters)
	if err != nil {
		return p, err
	}
	if edit != nil {
		p.changes = append(p.changes, checked(ctx, *edit))
	}
	if !o.noService {
		service, err := newUserService(home, ports)
		if err != nil {
			return p, err
		}
		p.changes = append(p.changes, service.installation())
	} else if _, running := home.Running(); !running {
		p.notes = append(p.notes, "No collector is running. Start it with:\n\n  "+strings.Join(append([]string{serviceName}, ports.flags()...), " "))
	}
	// The time of the secret's file also tells `status` when Codex's exporters last changed.
	if edit != nil || secret != kept {
		p.changes = append(p.changes, change{summary: "Have the collector take only records that come with this secret.", apply: func() error { return home.SetSecret(secret) }})
	}
	if err := layers.Environment(os.Environ()).Obstacle(launch.Exporter{}); err != nil {
		p.notes = append(p.notes, terminal.Printable("Nothing will be recorded while "+err.Error()+"."))
	}
	layers.User = exporters
	p.notes = append(p.notes, unrecordedProfiles(layers, ports.receiver())...)
	return p, nil
}

// checked takes an edit back if Codex could load its config before, and then cannot.
func checked(ctx context.Context, edit change) change {
	apply := edit.apply
	edit.apply = func() error {
		loaded := codex().Loads(ctx) == nil
		if err := apply(); err != nil || !loaded {
			return err
		}
		if err := codex().Loads(ctx); err != nil {
			return errors.Join(fmt.Errorf("the edit is taken back, since Codex could not load it: %s", terminal.Printable(err.Error())), edit.takeBack())
		}
		return nil
	}
	return edit
}

// planUndo puts Codex's config first, so that Codex is never left sending to a free port.
func (o options) planUndo(home local.Home) (p plan, err error) {
	config, err := readCodexConfig()
	if err != nil {
		return p, err
	}
	if p.changes, err = config.restoration(); err != nil {
		return p, err
	}
	service, err := newUserService(home, defaultPort.withGRPCBelow())
	switch {
	case o.noService || errors.Is(err, errNoServiceManager):
	case err != nil:
		return p, err
	case service.installed():
		p.changes = append(p.changes, service.removal())
		if note := config.leftPointingAt(home); note != "" {
			p.notes = append(p.notes, note)
		}
	}
	if !home.SecretWritten().IsZero() {
		p.changes = append(p.changes, change{summary: "Remove the collector's secret. A collector that you run will take records from any user of this machine.", apply: home.RemoveSecret})
	}
	return p, nil
}
