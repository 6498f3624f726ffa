package setup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

// plan is what a command will do. Making one changes nothing.
type plan struct {
	changes []change
	// done is said once the changes are made, and next last of all.
	done, next string
	// notes are what is left for the user to know or do, even if nothing changes.
	notes []string
}

// change is one step of a plan. A step that only checks the earlier ones has no summary.
type change struct {
	summary string
	details []string
	apply   func(context.Context) error
	// takeBack undoes as much as apply has done, also if that failed. It is nil for a check.
	takeBack func(context.Context) error
}

func (p *plan) add(changes ...change) { p.changes = append(p.changes, changes...) }

// apply makes all of the changes, or none.
func (p plan) apply(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	for i, c := range p.changes {
		err := c.apply(ctx)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err == nil {
			continue
		}
		if failure := takeBack(context.WithoutCancel(ctx), p.changes[:i+1]); failure != nil {
			return fmt.Errorf("%w\nNot all could be put back as it was: %w", err, failure)
		}
		return unchanged(err)
	}
	return nil
}

// takeBack keeps the order of the changes, since a service that is restored reads the files before it.
func takeBack(ctx context.Context, changes []change) (failures error) {
	for _, c := range changes {
		if c.takeBack != nil {
			failures = errors.Join(failures, c.takeBack(ctx))
		}
	}
	return failures
}

func unchanged(err error) error {
	var lines []string
	for line := range strings.Lines(err.Error()) {
		lines = append(lines, terminal.Printable(strings.TrimSuffix(line, "\n")))
	}
	return errors.New(strings.Join(lines, "\n") + "\nNothing was changed")
}

// consent is how the user agrees to a plan.
type consent struct{ dryRun, yes bool }

func (c *consent) register(flags *pflag.FlagSet) {
	flags.BoolVar(&c.dryRun, "dry-run", false, "only show the changes")
	flags.BoolVarP(&c.yes, "yes", "y", false, "do not ask")
}

// carryOut makes a plan for the user's folder, shows it, and applies it if they agree.
func (c consent) carryOut(ctx context.Context, out io.Writer, makePlan func(context.Context, local.Home) (plan, error)) error {
	home, err := local.DefaultHome()
	if err != nil {
		return err
	}
	p, err := makePlan(ctx, home)
	if err != nil {
		return unchanged(err)
	}
	if len(p.changes) == 0 {
		printParagraphs(out, slices.Concat([]string{"There is nothing to change."}, p.notes))
		return nil
	}
	p.show(out)
	if c.dryRun || !c.confirmed(out) {
		fmt.Fprintln(out, "Nothing was changed.")
		return nil
	}
	defer removeUnusedCopies(home)
	if err := p.apply(ctx); err != nil {
		return err
	}
	printParagraphs(out, slices.Concat([]string{p.done}, p.notes, []string{p.next}))
	return nil
}

func printParagraphs(out io.Writer, paragraphs []string) {
	paragraphs = slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" })
	fmt.Fprintln(out, strings.Join(paragraphs, "\n\n"))
}

// secretValue matches the secret in a line of the config.
var secretValue = regexp.MustCompile(`(` + local.SecretHeader + `["']?\s*=\s*["'])\w+`)

func (p plan) show(out io.Writer) {
	for _, c := range p.changes {
		if c.summary == "" {
			continue
		}
		fmt.Fprintln(out, terminal.Printable(c.summary))
		for _, line := range c.details {
			fmt.Fprintln(out, "  "+terminal.Printable(secretValue.ReplaceAllString(line, "${1}…")))
		}
		fmt.Fprintln(out)
	}
}

func (c consent) confirmed(out io.Writer) bool {
	if c.yes || !term.IsTerminal(int(os.Stdin.Fd())) {
		return true
	}
	fmt.Fprint(out, "Go ahead? [Y/n] ")
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	return err == nil && slices.Contains([]string{"", "y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
