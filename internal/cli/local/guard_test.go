package local

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func newGuard(secret string, err error) *guard {
	return &guard{header: SecretHeader, secret: func() (string, error) { return secret, err }, logger: zap.NewNop()}
}

// overHTTP calls the guard's handler, with no network, and returns the status.
func overHTTP(t *testing.T, g *guard, r request) int {
	t.Helper()
	wrap, err := g.GetHTTPHandler(t.Context())
	require.NoError(t, err)
	handler, err := wrap(t.Context(), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	require.NoError(t, err)
	sent := httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, r.listener), http.MethodPost, "/v1/logs", http.NoBody)
	sent.Host = r.host
	sent.Header.Set("Origin", r.origin)
	sent.Header.Set(SecretHeader, r.secret)
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, sent)
	return answer.Code
}

// overGRPC calls a server of its own on loopback.
func overGRPC(t *testing.T, g *guard, r request) codes.Code {
	t.Helper()
	options, err := g.GetGRPCServerOptions(t.Context())
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer(options...)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }() // The call fails if this does.
	defer server.Stop()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithAuthority(r.host), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	ctx := metadata.AppendToOutgoingContext(t.Context(), "origin", r.origin, SecretHeader, r.secret)
	_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, new(grpc_health_v1.HealthCheckRequest))
	require.NoError(t, conn.Close())
	return status.Code(err)
}

func TestBothTransportsRefuseTheSameRequests(t *testing.T) {
	open, closed := newGuard("", nil), newGuard("secret", nil)
	for name, test := range map[string]struct {
		guard *guard
		request
		want int
	}{
		"no secret is set":    {open, request{host: "LocalHost:4318"}, http.StatusAccepted},
		"a local page":        {open, request{host: "[::1]:4318", origin: "http://localhost:3000"}, http.StatusAccepted},
		"the secret":          {closed, request{host: "127.0.0.1:4318", secret: "secret"}, http.StatusAccepted},
		"no secret":           {closed, request{host: "localhost"}, http.StatusUnauthorized},
		"part of the secret":  {closed, request{host: "localhost", secret: "secre"}, http.StatusUnauthorized},
		"another name":        {closed, request{host: "localhost.site.example", secret: "secret"}, http.StatusForbidden},
		"a web page":          {open, request{host: "localhost", origin: "https://site.example"}, http.StatusForbidden},
		"a page with no site": {open, request{host: "localhost", origin: "null"}, http.StatusForbidden},
		"an unreadable file":  {newGuard("", errors.New("denied")), request{host: "localhost"}, http.StatusForbidden},
	} {
		test.listener = &net.TCPAddr{IP: net.IPv6loopback}
		assert.Equal(t, test.want, overHTTP(t, test.guard, test.request), name)
		want := codes.Unauthenticated
		if test.want == http.StatusAccepted {
			want = codes.OK
		}
		assert.Equal(t, want, overGRPC(t, test.guard, test.request), name)
	}
}

func TestAnotherAddressTakesAnyNameButNoWebPage(t *testing.T) {
	r := request{listener: &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}, host: "collector.example"}
	assert.Equal(t, http.StatusAccepted, overHTTP(t, newGuard("", nil), r))
	r.origin = "https://site.example"
	assert.Equal(t, http.StatusForbidden, overHTTP(t, newGuard("", nil), r))
}

func TestANewSecretHoldsAtOnceAndOnlyTheFirstRefusalIsLogged(t *testing.T) {
	home := newHome(t)
	core, logged := observer.New(zap.WarnLevel)
	g := &guard{secret: home.Secret, logger: zap.New(core)}
	require.NoError(t, g.check(request{}))
	assert.Zero(t, logged.Len())

	require.NoError(t, home.SetSecret("secret"))
	for range 2 {
		require.ErrorIs(t, g.check(request{}), errNoSecret)
	}
	assert.Equal(t, 1, logged.Len())
}
