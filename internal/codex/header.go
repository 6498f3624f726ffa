package codex

import (
	"strconv"
	"strings"
	"time"
)

// Header is what Codex writes before the output of a command, a patch or a script.
// It ends at the first line that is not Codex's own, so that a command cannot print its own exit code.
type Header struct {
	// ExitCode holds if Exited.
	ExitCode int64
	Exited   bool
	// Process is Codex's number for a command that it has stopped waiting for, or 0.
	Process int64
	// Ran is how long Codex waited for the command itself, if Timed. It leaves out any wait for approval.
	Ran   time.Duration
	Timed bool
}

const (
	// Some releases begin with the command itself, which can have any number of lines.
	commandLead = "Command: "
	exitLead    = "Exit code: "
	processLead = "Process running with session ID "
)

// CutHeader returns an output's header and the rest. An output with no header is returned whole.
func CutHeader(output string) (header Header, body string) {
	rest := output
	if strings.HasPrefix(rest, commandLead) {
		rest = rest[strings.Index(rest, "\nWall time: ")+1:]
	}
	for {
		line, after, _ := strings.Cut(rest, "\n")
		if line == "Output:" && len(rest) < len(output) {
			return header, strings.TrimLeft(after, "\n")
		}
		if !header.read(line) {
			return header, output
		}
		rest = after
	}
}

// HeaderEnd returns where an output's header ends in the JSON that has it, or 0 if there is no sign of one.
func HeaderEnd(json string) int {
	const lastLine = `\nOutput:`
	timed := strings.Index(json, "Wall time")
	if timed < 0 {
		return 0
	}
	last := strings.Index(json[timed:], lastLine)
	if last < 0 {
		return 0
	}
	return timed + last + len(lastLine)
}

// read reports whether a line belongs to a header.
func (h *Header) read(line string) bool {
	var err error
	switch {
	case strings.HasPrefix(line, exitLead), strings.HasPrefix(line, "Process exited with code "):
		h.ExitCode, err = lastNumber(line)
		h.Exited = err == nil
	case strings.HasPrefix(line, processLead):
		h.Process, err = lastNumber(line)
	case strings.HasPrefix(line, "Wall time"):
		seconds := strings.TrimSuffix(strings.TrimLeft(line[len("Wall time"):], ": "), " seconds")
		ran, unreadable := time.ParseDuration(seconds + "s")
		h.Ran = ran
		h.Timed = unreadable == nil
	default:
		return hasAnyPrefix(line, "Chunk ID: ", "Original token count: ", "Total output lines: ", "Script ")
	}
	return err == nil
}

func lastNumber(line string) (int64, error) {
	number, err := strconv.ParseInt(line[strings.LastIndexByte(line, ' ')+1:], 10, 64)
	if err != nil {
		return 0, err
	}
	return number, nil
}

// excerpt writes what the readers of telemetry use of a header, in the form that CutHeader reads.
func (h Header) excerpt() string {
	switch {
	case h.ExitCode != 0:
		return exitLead + strconv.FormatInt(h.ExitCode, 10)
	case h.Process != 0:
		return processLead + strconv.FormatInt(h.Process, 10)
	}
	return ""
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}
