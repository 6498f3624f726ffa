//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// These tests are of Codex as people configure it.

// oneCommand has a tool's output in its logs.
var oneCommand = scenario{dialect: scripted.V2, websocket: true, agents: 1, script: scripted.Script{"root": {shell}}}

const (
	gatewayOverGRPC = `otel.exporter.otlp-grpc.endpoint = "http://127.0.0.1:9"`
	gatewayOverHTTP = `otel.exporter.otlp-http = {endpoint = "http://127.0.0.1:9/v1/logs", protocol = "binary"}`
)

// forEachCase runs each on each release, as a new user.
func forEachCase(t *testing.T, s scenario, cases map[string]func(*testing.T, *user)) {
	t.Helper()
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for name, test := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newUser(t, codex, s))
			})
		}
	})
}

// manage gives all of the user's commands a file in /etc/codex, which nobody else sees.
func (u *user) manage(name, text string) {
	u.write("etc/codex/"+name, text)
	u.machine = []string{"unshare", "--mount", "sh", "-c", `mount -t overlay overlay -o lowerdir="$HOME/etc":/etc /etc && exec env "$@"`, "sh"}
	if output, err := u.command("true").CombinedOutput(); err != nil && os.Getenv("CI") == "" {
		u.t.Skipf("this system allows no mount namespace: %s", output)
	}
}

// behindProxy sets one in Codex's .env, whose exceptions let only the model pass. It counts the exports that it gets.
func (u *user) behindProxy() *atomic.Int64 {
	var exports atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/v1/logs") || strings.HasSuffix(r.URL.Path, "/v1/traces") {
			exports.Add(1)
		}
	}))
	u.t.Cleanup(proxy.Close)
	u.write(".codex/.env", "HTTP_PROXY="+proxy.URL+"\nNO_PROXY=localhost\n")
	u.write(".codex/config.toml", strings.Replace(u.read(".codex/config.toml"), `base_url = "http://127.0.0.1`, `base_url = "http://localhost`, 1))
	return &exports
}

func (u *user) startCollector() *collectortest.Collector {
	return collectortest.Start(u.t, collectortest.Options{Configs: []string{local.ConfigURI}, Env: []string{local.HomeVariable + "=" + string(u.history().home)}})
}

// expect runs a shell's command line to an exit code, and returns what it printed.
func (u *user) expect(code int, line string) string {
	u.t.Helper()
	command := u.command("sh", "-c", line)
	output, _ := command.CombinedOutput()
	require.Equal(u.t, code, command.ProcessState.ExitCode(), "%s\n%s", line, output)
	return string(output)
}

func TestWithNoModelSetTheTreeHasItsCost(t *testing.T) {
	s := scenarios["streamed-v2"]
	s.config = nil
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		_, withoutModel, _ := strings.Cut(u.read(".codex/config.toml"), "\n")
		u.write(".codex/config.toml", withoutModel)
		require.NotRegexp(t, `(?m)^model =`, withoutModel)
		u.wrapped("--max-cost", "5")
		printed := u.execExpecting(0)
		checkPrintedTree(t, printed)
		assert.NotRegexp(t, `no price|\$[\d.]+\+|~\$`, printed)

		truth := u.truth()
		checkTree(t, truth, u.history())
		var total float64
		for _, agent := range truth.Agents {
			usd, priced := agent.Cost()
			require.True(t, priced, agent.Calls)
			total += usd
		}
		assert.InDelta(t, total, tree(t, u.history())[truth.Agent("root").ID].WithDescendants.CostUSD, 1e-8)
		assert.Contains(t, printed, "\n"+view.FormatUSD(total)+" · ")
		t.Log(printed)
	}})
}

// withoutListPrice are the models and tiers for which none has been published.
var withoutListPrice = []string{"codex-auto-review", "codex-auto-review priority", "gpt-5.6-sol ultrafast"}

func TestEveryModelThatCodexListsHasAPrice(t *testing.T) {
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){"bundled": func(t *testing.T, u *user) {
		t.Helper()
		listed, err := u.codexCommand("debug", "models", "--bundled").Output()
		require.NoError(t, err)
		var catalog struct {
			Models []struct {
				Slug  string
				Tiers []struct{ ID string } `json:"service_tiers"`
			}
		}
		require.NoError(t, json.Unmarshal(listed, &catalog))
		require.NotEmpty(t, catalog.Models)
		highest := price.Table{}.Highest(codex.ListedModels())
		for _, model := range catalog.Models {
			for _, tier := range append(model.Tiers, struct{ ID string }{}) {
				call := price.Call{Model: model.Slug, Tier: tier.ID, At: time.Now(), Input: 100_000, Output: 1000}
				usd, priced := price.Table{}.Cost(call)
				name := strings.TrimSpace(model.Slug + " " + tier.ID)
				assert.NotEqual(t, slices.Contains(withoutListPrice, name), priced, "%s: see internal/price/supplement.go", name)
				limit, _ := highest(call)
				assert.LessOrEqual(t, usd, limit, "%s is dearer than any in internal/codex/models.go", model.Slug)
			}
		}
	}})
}

func TestMaxCostHoldsOrTheRunDoesNotGoOn(t *testing.T) {
	refused := func(t *testing.T, u *user, cause string) {
		t.Helper()
		u.wrapped("--max-cost", "0.25")
		assert.Contains(t, u.execExpecting(125), cause)
		assert.Empty(t, u.model.Truth().Agents)
	}
	withCertificate := func(u *user, transport string) {
		u.expect(0, `cd && openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=user`)
		u.configure(fmt.Sprintf(`otel.exporter.%s, endpoint = "https://gateway.example", tls = {client-certificate = %q, client-private-key = %q}}`,
			transport, u.path("cert.pem"), u.path("key.pem")))
	}
	forEachCase(t, runaway, map[string]func(*testing.T, *user){
		"a client certificate over HTTP": func(t *testing.T, u *user) {
			t.Helper()
			withCertificate(u, `otlp-http = {protocol = "binary"`)
			refused(t, u, "client certificate")
		},
		"a client certificate over gRPC": func(t *testing.T, u *user) {
			t.Helper()
			withCertificate(u, `otlp-grpc = {headers.authorization = "Basic a2V5"`)
			u.wrapped("--max-cost", "0.25")
			assert.Contains(t, u.execExpecting(124), "this run's logs do not go to https://gateway.example")
		},
		"a proxy": func(t *testing.T, u *user) {
			t.Helper()
			exports := u.behindProxy()
			u.wrapped("--max-cost", "0.25")
			assert.Contains(t, u.execExpecting(124), "it had cost")
			assert.Zero(t, exports.Load())
		},
		"a proxy, with HTTP forced": func(t *testing.T, u *user) {
			t.Helper()
			u.behindProxy()
			u.configure(gatewayOverHTTP)
			refused(t, u, "content and all")
		},
		"a managed exporter": func(t *testing.T, u *user) {
			t.Helper()
			u.manage("managed_config.toml", gatewayOverHTTP)
			refused(t, u, "is fixed by /etc/codex/managed_config.toml")
		},
		"a script that drops its arguments": func(t *testing.T, u *user) {
			t.Helper()
			u.write("run-codex.sh", "#!/bin/sh\nexec codex exec '"+scripted.Prompt("root")+"'\n")
			assert.Contains(t, u.expect(124, "chmod +x ~/run-codex.sh; otelcol-codex wrap --max-cost 1000 -- ~/run-codex.sh exec"), "stopped Codex: no telemetry came")
		},
	})
}

// Until its input ends, Codex exports nothing.
func TestMaxCostWaitsForASlowPrompt(t *testing.T) {
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){"pipe": func(t *testing.T, u *user) {
		t.Helper()
		assert.Contains(t, u.expect(0, "(sleep 23; echo '"+scripted.Prompt("root")+"') | otelcol-codex wrap --max-cost 5 -- codex exec"), "completed")
	}})
}

func TestTheLineAfterAStopResumesTheSession(t *testing.T) {
	s := oneCommand
	s.script = scripted.Script{"root": {shell, {Delay: 5 * time.Second}}}
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		printed := u.expect(124, `otelcol-codex wrap --max-cost 0.001 -- codex exec -c 'otel.environment="it is mine"' '`+scripted.Prompt("root")+"'")
		_, line, _ := strings.Cut(printed, "counted anew:\n")
		assert.Contains(t, u.expect(0, strings.Replace(line, "0.001", "5", 1)), "Session "+u.truth().Agent("root").ID)
		assert.Len(t, u.truth().Agent("root").Turns, 2)
	}})
}

func TestSetup(t *testing.T) {
	const setup = "otelcol-codex setup --no-service"
	recorded := func(t *testing.T, u *user, collector *collectortest.Collector) {
		t.Helper()
		u.expect(0, "otelcol-codex status")
		u.play()
		collector.Stop()
		checkTree(t, u.truth(), u.history())
	}
	refused := func(t *testing.T, u *user, cause string) {
		t.Helper()
		config := u.read(".codex/config.toml")
		assert.Contains(t, u.expect(1, setup), cause)
		assert.Equal(t, config, u.read(".codex/config.toml"))
		assert.NotContains(t, u.expect(1, "otelcol-codex status"), "`otelcol-codex setup")
	}
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){
		"moves off HTTP, and so past a proxy": func(t *testing.T, u *user) {
			t.Helper()
			exports, collector := u.behindProxy(), u.startCollector()
			u.exportTo(collector.URL, "binary")
			assert.Contains(t, u.expect(1, "otelcol-codex status"), "content and all")
			u.expect(0, "codex exec hi")
			require.Positive(t, exports.Swap(0), "over HTTP, this Codex would have used the proxy")
			u.expect(0, setup+" && otelcol-codex status")
			u.play()
			collector.Stop()
			assert.Contains(t, tree(t, u.history()), u.truth().Agent("root").ID)
			assert.Zero(t, exports.Load())
		},
		"beside a profile over gRPC": func(t *testing.T, u *user) {
			t.Helper()
			collector := u.startCollector()
			u.write(".codex/work.config.toml", gatewayOverGRPC)
			assert.Contains(t, u.expect(0, setup), "Runs with the profile work are not recorded")
			u.expect(0, "codex -p work mcp list")
			recorded(t, u, collector)
		},
		"beside a profile over HTTP": func(t *testing.T, u *user) {
			t.Helper()
			collector := u.startCollector()
			u.write(".codex/work.config.toml", gatewayOverHTTP)
			u.expect(0, setup+" && codex -p work mcp list")
			recorded(t, u, collector)
		},
		"beside a profile over HTTP, behind a proxy": func(t *testing.T, u *user) {
			t.Helper()
			u.behindProxy()
			u.write(".codex/work.config.toml", gatewayOverHTTP)
			refused(t, u, "content and all")
		},
		"under a managed exporter": func(t *testing.T, u *user) {
			t.Helper()
			u.startCollector()
			u.manage("managed_config.toml", gatewayOverGRPC)
			refused(t, u, "/etc/codex/managed_config.toml")
			u.expect(0, "codex features list")
		},
		"lets only the user's Codex write": func(t *testing.T, u *user) {
			t.Helper()
			collector := u.startCollector()
			u.expect(0, setup)
			require.ErrorIs(t, collector.Post(t.Context(), codextest.Requests(codextest.Root("stranger"))[0]), collectortest.StatusError(http.StatusUnauthorized))
			hook := `echo '{"hook_event_name":"Stop"}' | OTEL_EXPORTER_OTLP_PROTOCOL=%s OTEL_EXPORTER_OTLP_ENDPOINT=%s %s otelcol-codex hook --fail-on-error`
			receiver, _ := u.history().home.Running()
			for protocol, url := range map[string]string{"http/protobuf": receiver.HTTP, "grpc": receiver.GRPC} {
				u.expect(0, fmt.Sprintf(hook, protocol, url, ""))
				assert.Regexp(t, "401|Unauthenticated", u.expect(1, fmt.Sprintf(hook, protocol, url, "HOME=/another/user")))
			}
			recorded(t, u, collector)
		},
		"and then wrap": func(t *testing.T, u *user) {
			t.Helper()
			u.startCollector()
			u.expect(0, setup)
			u.wrapped("--max-cost", "5")
			assert.NotContains(t, u.execExpecting(0), "do not go to")
			checkTree(t, u.truth(), u.history())
		},
		"after the TUI's server has started": func(t *testing.T, u *user) {
			t.Helper()
			if u.codexCommand("--no-daemon", "--version").Run() != nil {
				t.Skip("this release's TUI has no background server")
			}
			u.startCollector()
			server := u.codexCommand("app-server", "--listen", "unix://")
			server.Stdout, server.Stderr = io.Discard, io.Discard
			require.NoError(t, server.Start())
			poll(t, func() bool { return u.codexCommand("app-server", "daemon", "version").Run() == nil })
			u.expect(0, setup)
			assert.Contains(t, u.expect(1, "otelcol-codex status"), "older than the setup")
			require.NoError(t, server.Cancel())
			require.ErrorAs(t, server.Wait(), new(*exec.ExitError))
			u.expect(0, "otelcol-codex status")
		},
	})
}
