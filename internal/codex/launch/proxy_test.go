//go:build unix

package launch

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func setVariables(t *testing.T, entries []string) {
	t.Helper()
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// Each case is as Codex 0.177.4 behaves.
func TestWhichProxyGetsExportsToLoopback(t *testing.T) {
	for variables, want := range map[string]string{
		"HTTPS_PROXY=p":                              "",
		"HTTP_PROXY=p NO_PROXY=a,127.0.0.0/8":        "",
		"ALL_PROXY=p":                                "ALL_PROXY",
		"http_proxy=p no_proxy=localhost":            "http_proxy",
		"HTTP_PROXY=p NO_PROXY=*":                    "HTTP_PROXY",
		"HTTP_PROXY=p NO_PROXY=a no_proxy=127.0.0.1": "HTTP_PROXY",
	} {
		t.Run(variables, func(t *testing.T) {
			for _, entry := range os.Environ() {
				if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
					t.Setenv(name, "") // which restores it afterwards
					require.NoError(t, os.Unsetenv(name))
				}
			}
			setVariables(t, strings.Fields(variables))
			assert.Equal(t, want, Exporter{Endpoint: baseURL}.Proxy())
			setVariables(t, ProxyExemption())
			assert.Empty(t, Exporter{Endpoint: baseURL}.Proxy())
		})
	}
}
