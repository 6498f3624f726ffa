package appserver_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/testkit/appservertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func connect(t *testing.T, url, token string) (*appserver.Client, error) {
	t.Helper()
	address, err := appserver.ParseAddress(url, "")
	require.NoError(t, err)
	return appserver.Connect(t.Context(), address, token)
}

func TestItAnswersNoRequestAndLeavesASubagentThatItWasSubscribedTo(t *testing.T) {
	server := appservertest.Start(t, "")
	child := server.NewRoot()
	_, err := connect(t, server.URL, "")
	require.NoError(t, err)

	about := appservertest.Object{"threadId": child.ID}
	server.Tell(appservertest.Object{"id": 0, "method": "item/commandExecution/requestApproval", "params": about})
	server.Tell(appservertest.Object{"method": "turn/started", "params": about})
	var methods []string
	require.Eventually(t, func() bool {
		methods = nil
		for _, message := range server.Heard() {
			methods = append(methods, message.Method)
		}
		return slices.Contains(methods, "thread/unsubscribe")
	}, collectortest.Patience, collectortest.Poll)
	assert.Equal(t, []string{"initialize", "initialized", "thread/loaded/list", "thread/read", "thread/unsubscribe"}, methods)
}

func TestAnInterruptOfATurnThatHasEndedIsTooLate(t *testing.T) {
	server := appservertest.Start(t, "")
	thread := server.NewRoot()
	thread.Prompt()
	client, err := connect(t, server.URL, "")
	require.NoError(t, err)
	assert.True(t, client.Threads()[thread.ID].IsActive)
	assert.True(t, appserver.IsTooLate(client.Interrupt(thread.ID, "earlier")))

	thread.Complete()
	assert.True(t, appserver.IsTooLate(client.Interrupt(thread.ID, "earlier")))
	assert.False(t, client.Threads()[thread.ID].IsActive)

	server.Disconnect()
	<-client.Done()
	err = client.Interrupt(thread.ID, "earlier")
	require.Error(t, err)
	assert.False(t, appserver.IsTooLate(err))
}

func TestATokenFollowsNoRedirect(t *testing.T) {
	server := appservertest.Start(t, "secret")
	elsewhere := "http" + strings.TrimPrefix(server.URL, "ws")
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	_, err := connect(t, "ws"+strings.TrimPrefix(redirecting.URL, "http"), "secret")
	require.ErrorContains(t, err, "307")
	assert.Empty(t, server.Heard())
}

func TestTheBackgroundServerIsBehindALink(t *testing.T) {
	server := appservertest.Start(t, "")
	_, err := appserver.Connect(t.Context(), appserver.Background(server.Home), "")
	require.ErrorIs(t, err, appserver.ErrNotRunning)

	// A socket's path must be short.
	folder, err := os.MkdirTemp("", "socket") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", filepath.Join(folder, "s"))
	require.NoError(t, err)
	onSocket := httptest.NewUnstartedServer(server)
	require.NoError(t, onSocket.Listener.Close())
	onSocket.Listener = listener
	onSocket.Start()
	defer onSocket.Close()
	link := filepath.Join(server.Home, "app-server-control", "app-server-control.sock")
	require.NoError(t, os.Mkdir(filepath.Dir(link), 0o700))
	require.NoError(t, os.Symlink(filepath.Join(folder, "s"), link))

	client, err := appserver.Connect(t.Context(), appserver.Background(server.Home), "")
	require.NoError(t, err)
	assert.Equal(t, server.Home, client.Home)
}
