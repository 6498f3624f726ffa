package rollout

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file follows the branch of the folder where a thread began. A turn counts on the branch that it starts on.
// Three things tell of a checkout: a header that Codex repeats, git's answer to one of the thread's commands, and the reflog.

// Checkout is what is known of the branch. It has no content.
type Checkout struct {
	// Branch is empty if it is unknown, or HEAD is detached. The transcript last named one at Named.
	Branch string
	Named  event.Time
	// Command is the latest call that may change the branch, until its output has come.
	Command lineage.CallID
	// Away means that the turn runs in another checkout.
	Away bool
}

// maxCheckoutBytes is the length up to which a command, and its output, are searched for a checkout.
const maxCheckoutBytes = 16 << 10

var (
	// checkoutCommand matches one at the start of a command, or of a step in it, within a call's arguments or a script.
	checkoutCommand = regexp.MustCompile(
		`(?:\b(?:cmd|command)["']?\s*:\s*(?:\[[^\]]*?)?["'\x60]|&&|\|\||;|\n|\\n)\s*(?:git (?:checkout|switch)|gh pr checkout) `)
	// commandFolder matches each folder in which a part of that runs.
	commandFolder = regexp.MustCompile(`\bworkdir["']?\s*:\s*["'\x60]([^"'\x60]+)|(?:\b|\\n)(?:cd|pushd|git -C) +\\?["']?([^\s"';&]+)`)
	// switched matches git's answer at the start of a line, as JSON has it.
	switched = regexp.MustCompile(`(?:\\n|")Switched to (?:a new |and reset )?branch '([^\s'"\\]+)'`)
)

// branchNow returns the branch for a turn that begins.
func (r *Reader) branchNow() string {
	branch, changed := r.projects.BranchAt(r.Directory, r.Checkout.Named.Local(), r.Now.Local())
	if changed {
		return codex.ValidID(branch)
	}
	return r.Checkout.Branch
}

// readRepeatedHeader takes the thread's own header, which Codex writes again when a client updates what it has of git.
func (r *Reader) readRepeatedHeader(l line, git gjson.Result) {
	branch := name[string](git.Get("branch"))
	if branch == "" {
		return
	}
	r.Checkout.Branch = branch
	r.Checkout.Named = cmp.Or(l.time(), r.Now)
	// Clients write the header again just after the start of a turn too.
	turnHasJustStarted := r.Turn.Started && !r.Turn.Answered && r.Turn.Outcome == ""
	if turnHasJustStarted && !r.Checkout.Away {
		r.Turn.Branch = branch
		r.changed = true
	}
}

// placeTurn takes the working directory of the turn.
func (r *Reader) placeTurn(cwd string) {
	r.Checkout.Away = cwd != "" && cwd != r.Directory && !r.projects.InCheckout(cwd, r.Directory)
	if r.Checkout.Away {
		r.Turn.Project = r.projects.Of(cwd)
		r.Turn.Branch = ""
	}
}

// followCheckouts takes any line.
func (r *Reader) followCheckouts(kind string, l line) {
	if len(l) > maxCheckoutBytes {
		return
	}
	switch kind {
	case "response_item function_call", "response_item custom_tool_call":
		if r.isCheckout(l) {
			r.Checkout.Command = name[lineage.CallID](l.get("payload.call_id"))
		}
	case "response_item function_call_output", "response_item custom_tool_call_output":
		if r.Checkout.Command != "" && l.get("payload.call_id").Str == string(r.Checkout.Command) {
			r.readCheckoutOutput(l)
		}
	}
}

// isCheckout reports a call that may change the branch of the thread's own folder.
func (r *Reader) isCheckout(l line) bool {
	if !strings.Contains(string(l), "checkout ") && !strings.Contains(string(l), "git switch ") {
		return false
	}
	// A fork's header is newer than the turns that it copies. IDs sort by the time when they were made.
	isCopy := r.Thread.Source != "" && string(r.Turn.ID) < string(r.Thread.ID)
	call := cmp.Or(l.get("payload.arguments").Str, l.get("payload.input").Str)
	if isCopy || r.Checkout.Away || !checkoutCommand.MatchString(call) {
		return false
	}
	for _, match := range commandFolder.FindAllStringSubmatch(call, -1) {
		folder := codex.ValidDirectory(strings.ReplaceAll(cmp.Or(match[1], match[2]), `\\`, `\`))
		// On another machine, a subfolder may be another checkout. Asking both ways leaves only the folder itself.
		if !r.projects.InCheckout(folder, r.Directory) || !r.projects.InCheckout(r.Directory, folder) {
			return false
		}
	}
	return true
}

func (r *Reader) readCheckoutOutput(l line) {
	r.Checkout.Command = ""
	for _, match := range switched.FindAllStringSubmatch(string(l), -1) {
		r.Checkout.Branch = strings.Clone(codex.ValidID(match[1]))
		r.Checkout.Named = r.Now
	}
}
