package setup

import (
	"math"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

func TestNoTwoUsersShareAPort(t *testing.T) {
	owners := map[netip.AddrPort]uint32{}
	for _, first := range []uint32{0, 60_000, 1_234_500_000, math.MaxUint32 - 3*usersPerHost} {
		for offset := range uint32(3 * usersPerHost) {
			id := first + offset
			for _, address := range addressesOf(id, "linux") {
				for _, port := range []netip.AddrPort{address.HTTP, address.GRPC} {
					if other, taken := owners[port]; taken {
						require.Failf(t, "shared", "users %d and %d both have %s", id, other, port)
					}
					owners[port] = id
				}
			}
		}
	}
}

func TestAUsersAddress(t *testing.T) {
	for _, test := range []struct {
		id           uint32
		system, grpc string
	}{
		{1000, "linux", "http://127.0.0.1:22000"},
		{1001, "windows", "http://127.0.0.1:22002"},
		{6000, "linux", "http://127.0.0.2:22000"},
		{math.MaxUint32, "linux", "http://127.13.27.114:24590"},
		{6000, "darwin", "http://127.0.0.1:22000"},
	} {
		receiver := addressesOf(test.id, test.system)[0].Receiver()
		assert.Equal(t, test.grpc, receiver.GRPC)
		assert.True(t, receiver.Gets(launch.Logs, launch.Exporter{Transport: launch.GRPC, Endpoint: test.grpc}))
		assert.False(t, receiver.Gets(launch.Logs, addressesOf(test.id-usersPerHost, "linux")[1].Receiver().Exporter(launch.Logs, launch.GRPC)))
	}
}
