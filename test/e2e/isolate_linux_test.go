//go:build e2e

package e2e

import (
	"context"
	"log"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

const isolatedVariable = "OTELCOL_CODEX_E2E_ISOLATED"

// isolate runs the tests again in a network namespace that has only loopback,
// where Linux allows one, and returns their exit code.
func isolate() (code int, ranElsewhere bool) {
	if os.Getenv(isolatedVariable) != "" {
		if err := raiseLoopback(); err != nil {
			log.Fatalln("raising loopback in the network namespace:", err)
		}
		return 0, false
	}
	tests := exec.CommandContext(context.Background(), os.Args[0], os.Args[1:]...)
	tests.Env = append(os.Environ(), isolatedVariable+"=1")
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if user, group := os.Getuid(), os.Getgid(); user != 0 {
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: user, Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: group, Size: 1}}
	}
	if err := tests.Start(); err != nil {
		log.Println("Codex runs without a network namespace, which this system does not allow:", err)
		return 0, false
	}
	_ = tests.Wait() // The code says how they ended.
	return tests.ProcessState.ExitCode(), true
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket) //nolint:errcheck // Nothing was written to it.
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
