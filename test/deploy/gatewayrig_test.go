//go:build deploy

package deploy_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const gatewayHost = "codex-gateway.example.com"

// gateway is the rendered overlay, run as processes on loopback.
type gateway struct {
	replicas, proxies []running
	// spans gets the agent spans, and linked what the layers of a test add.
	spans, linked *collectortest.Sink
	credentials   map[string]string
	roots         *x509.CertPool
}

type running struct {
	process
	*collectortest.Process
}

var tenants = []string{"payments", "search", "platform.ada"}

// selfSigned makes a TLS Secret with the command of docs/teams.md.
func selfSigned(tb testing.TB, host string) map[string]string {
	tb.Helper()
	dir := tb.TempDir()
	shell{dir: dir}.run(tb, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "825",
		"-subj", "/CN="+host, "-addext", "subjectAltName=DNS:"+host, "-keyout", "tls.key", "-out", "tls.crt")
	return map[string]string{"tls.crt": read(tb, filepath.Join(dir, "tls.crt")), "tls.key": read(tb, filepath.Join(dir, "tls.key"))}
}

// startGateway runs that many replicas, each with more configs after its own, and all the proxies.
func startGateway(tb testing.TB, replicas int, configs ...string) *gateway {
	tb.Helper()
	g := &gateway{spans: collectortest.NewSink(tb), linked: collectortest.NewSink(tb), credentials: map[string]string{}, roots: x509.NewCertPool()}
	admin := shell{dir: tb.TempDir()}
	for _, tenant := range tenants {
		g.credentials[tenant] = admin.run(tb, shipped("gateway/new-credential"), tenant)
	}
	given := secrets{
		"codex-backend":       {"JAEGER_URL": g.spans.URL, "LOGS_URL": g.linked.URL},
		"codex-credentials":   {"htpasswd": read(tb, filepath.Join(admin.dir, "htpasswd"))},
		"codex-gateway-tls":   selfSigned(tb, gatewayHost),
		"codex-collector-tls": selfSigned(tb, "codex-collector"),
	}
	require.True(tb, g.roots.AppendCertsFromPEM([]byte(given["codex-gateway-tls"]["tls.crt"]+given["codex-collector-tls"]["tls.crt"])))

	rendered := render(tb, "gateway")
	set := rendered.find(tb, "StatefulSet", "codex-collector")
	require.LessOrEqual(tb, replicas, set.Spec.Replicas)
	pods := map[string]string{}
	for i := range replicas {
		replica := rendered.prepare(tb, set, set.pod(tb).Containers[0], given)
		replica.validate(tb)
		replica.Server.Args = append(replica.Server.Args, configFlags(configs)...)
		g.replicas = append(g.replicas, start(tb, collectortest.Binary(tb), replica))
		pods[fmt.Sprintf("%s-%d", set.Metadata.Name, i)] = replica.ip
	}
	services := replicaServices(rendered, pods)
	nameserver := "nameserver cluster " + serveDNS(tb, services)
	deployment := rendered.find(tb, "Deployment", "codex-proxy")
	for range deployment.Spec.Replicas {
		proxy := rendered.prepare(tb, deployment, deployment.pod(tb).Containers[0], given, "parse-resolv-conf", nameserver)
		g.proxies = append(g.proxies, start(tb, "haproxy", proxy))
	}
	for i := range len(services) {
		g.awaitProxies(tb, fmt.Sprintf("collectors/collector-%d administratively READY", i))
		if i >= replicas {
			g.awaitProxies(tb, fmt.Sprintf("collectors/collector-%d is DOWN", i))
		}
	}
	return g
}

// replicaServices returns the address of each Service that selects a pod by its name, by the Service's name in DNS.
// That is the pod's own address or, for a pod that does not exist, one where nothing listens.
func replicaServices(rendered overlay, pods map[string]string) map[string]netip.Addr {
	services := map[string]netip.Addr{}
	for _, service := range rendered.objects {
		pod, selectsOnePod := service.Spec.Selector["statefulset.kubernetes.io/pod-name"].(string)
		if selectsOnePod {
			name := fmt.Sprintf("%s.%s.svc.cluster.local.", service.Metadata.Name, service.Metadata.Namespace)
			services[name] = netip.MustParseAddr(cmp.Or(pods[pod], loopbackIP()))
		}
	}
	return services
}

func start(tb testing.TB, program string, p process) running {
	tb.Helper()
	p.Path, p.Address = program, p.address("otlp")
	started := running{p, collectortest.StartServer(tb, p.Server)}
	eventually(tb, func(c *assert.CollectT) {
		_, err := get(tb.Context(), p.livenessURL())
		assert.NoError(c, err)
	})
	return started
}

// awaitProxies waits until every proxy has logged the message.
func (g *gateway) awaitProxies(tb testing.TB, message string) {
	tb.Helper()
	for _, proxy := range g.proxies {
		eventually(tb, func(c *assert.CollectT) { assert.Contains(c, proxy.Output(), message) })
	}
}

// client returns a Codex host at a source address, talking to one listener.
func (g *gateway) client(tb testing.TB, to running, serverName, source string, header http.Header) collectortest.Client {
	tb.Helper()
	transport := &http.Transport{
		DialContext:     (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}).DialContext,
		TLSClientConfig: &tls.Config{RootCAs: g.roots, ServerName: serverName},
	}
	tb.Cleanup(transport.CloseIdleConnections)
	return collectortest.Client{URL: "https://" + to.Address, Header: header, HTTP: &http.Client{Transport: transport}}
}

// serveDNS answers for the names as a cluster's DNS does, and returns its address.
func serveDNS(tb testing.TB, addresses map[string]netip.Addr) string {
	tb.Helper()
	conn, err := new(net.ListenConfig).ListenPacket(tb.Context(), "udp", "127.0.0.1:0")
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, conn.Close()) })
	go func() {
		packet := make([]byte, 4096)
		for {
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if !assert.NoError(tb, message.Unpack(packet[:n])) {
				return
			}
			message.Response, message.Additionals = true, nil
			question := message.Questions[0]
			if ip, found := addresses[strings.ToLower(question.Name.String())]; !found {
				message.RCode = dnsmessage.RCodeNameError
			} else if question.Type == dnsmessage.TypeA {
				message.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: 5},
					Body:   &dnsmessage.AResource{A: ip.As4()},
				}}
			}
			if answer, err := message.Pack(); assert.NoError(tb, err) {
				_, _ = conn.WriteTo(answer, from) // HAProxy asks again.
			}
		}
	}()
	return conn.LocalAddr().String()
}
