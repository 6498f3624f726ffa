package local

import (
	"net/netip"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var ownAddress = AddressAt(netip.MustParseAddrPort("127.0.0.2:22001"))

func TestTheAddressIsTheSharedOneUntilOneIsChosen(t *testing.T) {
	home := Home(t.TempDir())
	address, err := home.Address()
	require.NoError(t, err)
	assert.Equal(t, "http://127.0.0.1:4317", address.Receiver().GRPC)

	const version1 = `{"version":1,"http":"127.0.0.2:22001","grpc":"127.0.0.2:22000"}`
	require.NoError(t, os.WriteFile(home.addressFile(), []byte(version1), 0o600))
	address, err = home.Address()
	require.NoError(t, err)
	assert.Equal(t, ownAddress, address)

	for _, damaged := range []string{"", "{}", `{"version":2}`, `{"version":1,"http":"0.0.0.0:2","grpc":"0.0.0.0:1"}`} {
		require.NoError(t, os.WriteFile(home.addressFile(), []byte(damaged), 0o600))
		_, err = home.Address()
		assert.ErrorContains(t, err, "writes it again", damaged)
	}
}

func TestACollectorMovesOnlyToAnAddressThatIsChosen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := Home(t.TempDir())
		moves := make(chan struct{}, 5)
		defer home.watchAddress(ownAddress, func() { moves <- struct{}{} })()

		time.Sleep(3 * addressPoll)
		assert.Empty(t, moves, "the file is gone, and Codex's config is as it was")

		require.NoError(t, home.ChooseAddress(SharedAddress()))
		time.Sleep(3 * addressPoll)
		assert.Len(t, moves, 1)
	})
}
