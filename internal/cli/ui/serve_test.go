package ui

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheServerEndsItsRequestsAndWaitsForThem(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var hasEnded atomic.Bool
	slowToEnd := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		stop()
		<-r.Context().Done()
		time.Sleep(50 * time.Millisecond)
		hasEnded.Store(true)
	})
	printed, stdout := io.Pipe()
	served := make(chan error)
	go func() { served <- serve(ctx, 0, slowToEnd, stdout, io.Discard) }()

	address, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.TrimSpace(address), nil)
	require.NoError(t, err)
	if response, err := http.DefaultClient.Do(request); err == nil {
		require.NoError(t, response.Body.Close())
	}
	require.NoError(t, <-served)
	assert.True(t, hasEnded.Load())
}
