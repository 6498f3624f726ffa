package collectortest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// FreeAddress returns a loopback address that nothing listens on. It stays the test's own, also
// while its server restarts: no other test is given it, in this package or in one that runs beside it,
// and its port is below the ephemeral range, so no outgoing connection takes it.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	const (
		firstPort          = 12000
		firstEphemeralPort = 32768
		attempts           = 1000
	)
	for range attempts {
		port := firstPort + rand.IntN(firstEphemeralPort-firstPort)
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		if claim(tb, address) && canListen(tb, address) {
			return address
		}
	}
	require.FailNow(tb, "no free port on loopback")
	return ""
}

// claim holds the UDP port of the same number until the test ends. That is a lock which
// every process sees, and which leaves the TCP port free for the server.
func claim(tb testing.TB, address string) bool {
	lock, err := new(net.ListenConfig).ListenPacket(tb.Context(), "udp", address)
	if err != nil {
		return false
	}
	tb.Cleanup(func() { require.NoError(tb, lock.Close()) })
	return true
}

func canListen(tb testing.TB, address string) bool {
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", address)
	if err != nil {
		return false
	}
	require.NoError(tb, listener.Close())
	return true
}
