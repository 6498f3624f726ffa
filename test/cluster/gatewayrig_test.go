//go:build cluster

package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	gatewayNamespace = "codex-gateway"
	gatewayName      = "codex-gateway.example.com"
)

// gateway is an installation, as its admin and its hosts see it.
type gateway struct {
	// admin is in a copy of deploy/gateway.
	admin   shell
	backend *collectortest.Sink
	url     string
	roots   *x509.CertPool
	// credential is the Authorization header that every host sends from now on.
	credential atomic.Pointer[string]
}

// prepareGateway makes the namespace and the Secrets, with the manual's commands.
func prepareGateway(t *testing.T) *gateway {
	t.Helper()
	g := &gateway{admin: copyOf(t, "gateway"), backend: backend(t), roots: x509.NewCertPool()}
	useNamespace(t, gatewayNamespace)
	g.admin.run(t, "openssl req -x509 -newkey rsa:2048 -nodes -keyout public.key -out public.crt"+
		" -subj /CN="+gatewayName+" -addext subjectAltName=DNS:"+gatewayName)
	require.True(t, g.roots.AppendCertsFromPEM([]byte(g.admin.read(t, "public.crt"))))
	g.useCredentialIn(t, g.admin.run(t, commandsOf(t, "Run a gateway for a team")[0]))
	return g
}

// findProxies stands in for pointing the public name at their Service.
func (g *gateway) findProxies(t *testing.T) {
	t.Helper()
	g.url = "https://" + kubectl(t, "-n codex-gateway get service codex-gateway -o jsonpath={.spec.clusterIP}")
}

// useCredentialIn gives every host the header that some commands printed.
func (g *gateway) useCredentialIn(t *testing.T, output string) {
	t.Helper()
	credential := regexp.MustCompile(`(?m)^Basic \S+$`).FindString(output)
	require.NotEmpty(t, credential, output)
	g.credential.Store(&credential)
}

// newClient returns a client that keeps its connection and gives up as Codex does.
func (g *gateway) newClient() *http.Client {
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: g.roots, ServerName: gatewayName}}
	return &http.Client{Transport: transport, Timeout: codexTimeout}
}
