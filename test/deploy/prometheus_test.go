//go:build deploy

package deploy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// prometheus is the address of a running server.
type prometheus string

// startPrometheus runs a server with the rules, and with a config's scrape_configs.
func startPrometheus(t *testing.T, rules, scrapeConfigs string) prometheus {
	t.Helper()
	const head = "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yaml]\n"
	dir, api := t.TempDir(), collectortest.FreeAddress(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(head+scrapeConfigs), 0o600))
	collectortest.StartServer(t, collectortest.Server{Path: "prometheus", Args: []string{"--web.listen-address=" + api}, Dir: dir, Address: api})
	return prometheus(api)
}

// figures is a query's result, by the values of the labels that were asked for.
type figures map[string]float64

func (p prometheus) query(t *testing.T, c require.TestingT, expression string, at time.Time, by ...string) figures {
	body, err := get(t.Context(), fmt.Sprintf("http://%s/api/v1/query?time=%d&query=%s", p, at.Unix(), url.QueryEscape(expression)))
	require.NoError(c, err)
	var answer struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	require.NoError(c, json.Unmarshal([]byte(body), &answer))
	result := figures{}
	for _, series := range answer.Data.Result {
		var labels []string
		for _, name := range by {
			labels = append(labels, series.Metric[name])
		}
		result[strings.Join(strings.Fields(strings.Join(labels, " ")), " ")], err = strconv.ParseFloat(strings.Trim(string(series.Value[1]), `"`), 64)
		require.NoError(c, err)
	}
	return result
}

// panels runs the query of each panel of the dashboard, for all teams and the time since a moment.
func (p prometheus) panels(t *testing.T, c require.TestingT, since time.Time) map[string]figures {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	require.NoError(c, json.Unmarshal([]byte(read(t, shipped("prometheus/dashboard.json"))), &dashboard))
	now := time.Now()
	period := fmt.Sprintf("%ds", max(1, now.Unix()-since.Unix()))
	variables := strings.NewReplacer("$__range", period, "$__interval", period, "$team", ".*")
	results := map[string]figures{}
	for _, panel := range dashboard.Panels {
		require.Len(c, panel.Targets, 1)
		results[panel.Title] = p.query(t, c, variables.Replace(panel.Targets[0].Expr), now,
			"team", "tenant", "codex_model", "codex_agent_depth", "error_type", "codex_version")
	}
	return results
}

// truePanels returns what the panels of money, tokens and causes must show for each team's runs.
func truePanels(runs map[string][]capture.Capture) map[string]figures {
	var total, subagents float64
	teams, models, tokens, causes := figures{}, figures{}, figures{}, figures{}
	for team, captures := range runs {
		for _, run := range captures {
			for _, cause := range run.Truth.Causes {
				causes[cause]++
			}
			for _, agent := range run.Truth.Agents {
				if len(agent.Calls) == 0 {
					continue
				}
				total += *agent.CostUSD
				teams[team] += *agent.CostUSD
				models[agent.Calls[0].Model] += *agent.CostUSD
				tokens[strconv.Itoa(depth(run.Truth, agent))] += float64(agent.OutputTokens)
				if agent.Parent != "" {
					subagents += *agent.CostUSD
				}
			}
		}
	}
	// The gateway's credentials are named after their teams, and the sidecar has none.
	developers := maps.Clone(teams)
	delete(developers, "unknown")
	return map[string]figures{
		"Spend by developer": developers,
		"Spend":              {"": total}, "Spend over time": teams, "Spend by team": teams, "Spend by model": models,
		"Share that goes to subagents": {"": subagents / total}, "Model calls with no price": {"": 0},
		"Output tokens by depth": tokens, "Failed turns by cause": causes,
	}
}

// meanTurnTimes returns the mean seconds of the turns that a backend has, by depth.
func meanTurnTimes(sink *collectortest.Sink) (means figures, longest float64) {
	means, counts := figures{}, figures{}
	for _, turn := range indexSpans(sink.Spans()).turns {
		level, seconds := text(turn.Attributes(), "codex.agent_depth"), turn.EndTimestamp().AsTime().Sub(turn.StartTimestamp().AsTime()).Seconds()
		counts[level]++
		means[level] += (seconds - means[level]) / counts[level]
		longest = max(longest, seconds)
	}
	return means, longest
}

func assertFigures(c assert.TestingT, want, got figures, title string) {
	for labels := range got {
		if _, expected := want[labels]; !expected && got[labels] == 0 {
			delete(got, labels) // a series that did not grow
		}
	}
	assert.InDeltaMapValues(c, want, got, 1e-6, "%s: %v", title, got)
}

// announce makes a process known to the cluster as a pod of its workload.
func (c cluster) announce(t *testing.T, folder string, workload object, p process) {
	t.Helper()
	c.addNamespace(t, folder, workload.Metadata.Namespace)
	c.must(t, podOf(t, workload), "apply", "-f", "-")
	c.must(t, "", "patch", "pod", workload.Metadata.Name, "--namespace", workload.Metadata.Namespace, "--subresource=status",
		fmt.Sprintf(`--patch={"status": {"phase": "Running", "podIP": %q}}`, p.ip))
}

func TestPrometheusFindsBothOverlaysAndEveryPanelIsTheTruth(t *testing.T) {
	cluster, g := startCluster(t), startGateway(t, 1, quickSettle)
	cluster.announce(t, "gateway", render(t, "gateway").find(t, "StatefulSet", "codex-collector"), g.replicas[0].process)
	sidecar := startSidecar(t, g.spans, quickSettle)
	cluster.announce(t, "sidecar", sidecar.workload, sidecar.process)

	const role = "      - role: pod\n"
	access := fmt.Sprintf("        api_server: %s\n        bearer_token: %s\n        tls_config: {ca_file: %s/certs/apiserver.crt}\n", cluster.url, cluster.token, cluster.dir)
	server := startPrometheus(t,
		strings.Replace(read(t, shipped("collector/alerts.yaml")), "> 500", "> 2", 1),
		strings.Replace(read(t, shipped("prometheus/scrape.yaml")), role, role+access, 1))

	var session int
	runs := map[string][]capture.Capture{}
	send := func(team, name string) capture.Capture {
		session++
		run, client := collectortest.Fresh(capture.Load(t, "0.177.4/"+name), session), sidecar.Client
		if credential, ok := g.credentials[team]; ok {
			client = g.client(t, g.replicas[0], "codex-collector", "127.0.0.1", http.Header{"Authorization": {credential}})
		}
		client.Send(t, run.Requests...)
		runs[team] = append(runs[team], run)
		return run
	}
	await := func(since time.Time, runs map[string][]capture.Capture) {
		eventually(t, func(c *assert.CollectT) {
			got := server.panels(t, c, since)
			for title, want := range truePanels(runs) {
				assertFigures(c, want, got[title], title)
			}
		})
	}
	start := time.Now().Add(-time.Hour)
	send("payments", "service-nested-v2")
	send("search", "service-errors-v2")
	send("unknown", "service-polling-v2")
	await(start, runs)
	eventually(t, func(c *assert.CollectT) {
		got := server.panels(t, c, start)
		means, longest := meanTurnTimes(g.spans)
		assertFigures(c, means, got["Mean turn time by depth"], "turn time")
		assert.InEpsilon(c, longest, got["Turn time, 95th percentile"][""], 1.5, "within the longest turn's bucket")
		assert.Len(c, got, len(truePanels(runs))+3, "every panel is checked")
		assertFigures(c, truePanels(runs)["Spend by team"], server.query(t, c, "team:codex_cost:increase1d", time.Now(), "team"), "the rule")
		assert.Equal(c, figures{"CodexTeamSpendHigh unknown": 1}, server.query(t, c, `ALERTS{alertstate="firing"}`, time.Now(), "alertname", "team"))
	})

	// A later period has only its own calls, from series that are old and series that a restart began.
	middle := time.Now().Truncate(time.Second)
	sidecar.Stop()
	sidecar.Restart()
	later := map[string][]capture.Capture{"payments": {send("payments", "service-nested-v2")}, "unknown": {send("unknown", "service-polling-v2")}}
	await(middle, later)
	await(start, runs)
	eventually(t, func(c *assert.CollectT) {
		assertFigures(c, figures{"0.177.4": 1}, server.panels(t, c, start)["Link rate by Codex version"], "link rate")
	})
}
