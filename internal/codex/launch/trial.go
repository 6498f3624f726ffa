package launch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// This file tries exporters out. Most of Codex's commands only parse them, and `exec` goes on without one that
// cannot be made. App Server, which the TUI runs on, makes them at its start, and ends if it cannot.

// Starts returns Codex's complaint if App Server does not start with these exporters, or why it cannot be asked.
// They must send to loopback, and are merged into those of its config. One that is left out is turned off.
// Nothing is exported.
func (c Command) Starts(ctx context.Context, exporters Exporters) error {
	return c.startsWith(ctx, exporters, os.Environ())
}

// LacksGRPC reports that Codex can make no gRPC exporter. It needs root certificates for one, even with no TLS.
// It is false if Codex cannot be asked, or fails for another reason.
func (c Command) LacksGRPC(ctx context.Context, config Config) bool {
	if c.IsScript() || !c.RunsAgents() {
		return false
	}
	// In the user's own home, an exporter of the other kind would clash with the one that is tried.
	emptyHome, err := os.MkdirTemp("", "otelcol-codex-trial-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(emptyHome) //nolint:errcheck // It has nothing of the user's.
	env := append(config.Environment(os.Environ()).entries(), "CODEX_HOME="+emptyHome)
	overGRPC := Exporters{Logs: {Transport: GRPC, Endpoint: "http://" + loopback + ":0"}}
	refusal, isRefused := errors.AsType[*StartError](c.startsWith(ctx, overGRPC, env))
	return isRefused && refusal.lacksRoots()
}

func (c Command) startsWith(ctx context.Context, exporters Exporters, env []string) error {
	args := append([]string{"app-server"}, quietFlags...)
	for _, signal := range Signals() {
		setting := "none"
		if exporter := exporters[signal]; exporter.Transport.IsOTLP() {
			setting = exporter.muted().inline("'", "")
		}
		args = append(args, "-c", "otel."+signal.Key()+"="+setting)
	}
	server, cancel := c.question(ctx, args...)
	defer cancel()
	server.Env = slices.Concat(env, []string{"OTEL_TRACES_SAMPLER=always_off"})
	// With no input, it ends as soon as it has started.
	_, err := server.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.Exited() {
		return &StartError{cmp.Or(complaintIn(failed.Stderr), err.Error())}
	}
	return err
}

// muted returns the exporter with port 0, on which no program can listen. It keeps the host, which decides about a proxy.
// It leaves the headers to the config, since any user can read a command line.
func (e Exporter) muted() Exporter {
	nowhere := netip.AddrPortFrom(LoopbackAddress(e.Endpoint).Addr(), 0)
	return Exporter{Transport: e.Transport, Endpoint: "http://" + nowhere.String()}
}

// StartError has the words with which Codex ended.
type StartError struct{ complaint string }

// lacksRoots knows the words of a Codex that finds no root certificates.
func (e *StartError) lacksRoots() bool {
	return strings.Contains(e.complaint, "otel config") && strings.Contains(e.complaint, "transport error")
}

func (e *StartError) Error() string {
	if e.lacksRoots() {
		return fmt.Sprintf("%s (over gRPC, Codex needs root certificates)", e.complaint)
	}
	return e.complaint
}

// complaintIn leaves out the warnings before an error, and the backtrace after it.
func complaintIn(stderr []byte) string {
	text, _, _ := bytes.Cut(stderr, []byte("Stack backtrace:"))
	if _, fromError, found := bytes.Cut(text, []byte("Error: ")); found {
		text = fromError
	}
	return strings.Join(strings.Fields(string(text)), " ")
}
