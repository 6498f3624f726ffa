package wrap

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRelayDrainsAnExportWhoseSenderHasGone(t *testing.T) {
	receiver, err := listen(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, receiver.Close()) }()
	r := newRelay()
	defer r.close()
	url, err := r.front("http://" + receiver.Addr().String())
	require.NoError(t, err)

	sender, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(url, "http://"))
	require.NoError(t, err)
	_, err = io.WriteString(sender, "last export")
	require.NoError(t, err)
	require.NoError(t, sender.Close())
	inbound, err := receiver.Accept()
	require.NoError(t, err)
	export, err := io.ReadAll(inbound)
	require.NoError(t, err)
	assert.Equal(t, "last export", string(export))

	brief, cancel := context.WithTimeout(t.Context(), 2*quietPeriod)
	defer cancel()
	assert.False(t, r.drain(brief), "the receiver is still at work")
	require.NoError(t, inbound.Close())
	assert.True(t, r.drain(t.Context()))
}
