package wrap

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/term"
)

const (
	// interruptPatience is how long Codex has to heed an interrupt.
	interruptPatience = 3 * time.Second
	stopPoll          = 50 * time.Millisecond
)

// stop interrupts a command as Ctrl-C would, and kills what ignores that. The
// command may be only Codex's launcher, and its process group also has wrap's
// caller, so each process below it is signalled by itself.
func stop(ctx context.Context, command *os.Process) {
	var family []*process.Process
	if top, err := process.NewProcessWithContext(ctx, int32(command.Pid)); err == nil {
		family = withDescendants(ctx, []*process.Process{top})
	}
	for _, member := range family {
		_ = member.SendSignalWithContext(ctx, syscall.SIGINT) // It has ended, or this is Windows.
	}
	for start := time.Now(); len(family) > 0 && time.Since(start) < interruptPatience; time.Sleep(stopPoll) {
		family = slices.DeleteFunc(family, func(member *process.Process) bool { return hasEnded(ctx, member) })
	}
	for _, member := range withDescendants(ctx, family) {
		_ = member.KillWithContext(ctx)
	}
	_ = command.Kill() // In case processes cannot be listed.
}

func hasEnded(ctx context.Context, p *process.Process) bool {
	running, _ := p.IsRunningWithContext(ctx)
	status, _ := p.StatusWithContext(ctx)
	return !running || slices.Contains(status, process.Zombie)
}

func withDescendants(ctx context.Context, family []*process.Process) []*process.Process {
	all, _ := process.ProcessesWithContext(ctx)
	children := map[int32][]*process.Process{}
	for _, p := range all {
		if parent, err := p.PpidWithContext(ctx); err == nil {
			children[parent] = append(children[parent], p)
		}
	}
	for i := 0; i < len(family); i++ {
		pid := family[i].Pid
		family = append(family, children[pid]...)
		delete(children, pid)
	}
	return family
}

// leaveFullScreen undoes what a TUI asks of a terminal: key codes, mouse, focus
// and paste reports, a scrolling region, a second screen and a hidden cursor.
const leaveFullScreen = "\x1b[<u\x1b[>4;0m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1007l\x1b[?1004l\x1b[?2004l\x1b[?2026l" +
	"\x1b[?1049l\x1b[r\x1b[0m\x1b[?25h\x1b[999H\n"

// saveTerminal returns a function that mends the terminal, if a program that was stopped has left it changed.
func saveTerminal() (mend func()) {
	input := int(os.Stdin.Fd())
	before, err := term.GetState(input)
	return func() {
		if now, nowErr := term.GetState(input); err == nil && nowErr == nil && *now != *before {
			_ = term.Restore(input, before)
			fmt.Fprint(os.Stdout, leaveFullScreen)
		}
	}
}
