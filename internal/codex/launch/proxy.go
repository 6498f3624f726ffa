package launch

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// Codex sends even its exports to loopback through a proxy, content and all. Of
// two spellings it reads the upper case first, and its * matches no IP address.

const loopback = "127.0.0.1"

// Proxy names the variable of this environment that would send the exporter's
// requests through a proxy, or returns "".
func (e Exporter) Proxy() string {
	endpoint, err := url.Parse(e.Endpoint)
	if err != nil || e.GRPC || bypassesProxy(endpoint.Hostname()) {
		return ""
	}
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"} {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

func bypassesProxy(host string) bool {
	list, set := os.LookupEnv("NO_PROXY")
	if !set {
		list = os.Getenv("no_proxy")
	}
	address, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(strings.Split(list, ","), func(entry string) bool {
		entry = strings.TrimSpace(entry)
		network, _ := netip.ParsePrefix(entry)
		return entry == host || network.Contains(address) || (entry == "*" && !address.IsValid())
	})
}

// ProxyExemption returns the variables, as NAME=VALUE, that add 127.0.0.1 to
// the hosts that this environment reaches without a proxy.
func ProxyExemption() []string {
	upper, lower := os.Getenv("NO_PROXY"), os.Getenv("no_proxy")
	upper, lower = cmp.Or(upper, lower), cmp.Or(lower, upper)
	exempt := func(list string) string { return strings.TrimPrefix(list+","+loopback, ",") }
	// curl and Python read the lower case first, and know * only by itself.
	if lower != "*" {
		lower = exempt(lower)
	}
	return []string{"NO_PROXY=" + exempt(upper), "no_proxy=" + lower}
}
