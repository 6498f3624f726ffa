package deploy_test

import (
	"encoding/base64"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// backend is what a backend's documentation asks of an OTLP/HTTP export, and
// the variables that make our config meet it.
type backend struct {
	// urlVariable is set to the stand-in's address and urlPath.
	urlVariable, urlPath string
	env                  []string
	path                 string
	headers              map[string]string
}

var langfuseAuth = base64.StdEncoding.EncodeToString([]byte("pk-lf-public:sk-lf-secret"))

var backends = map[string]backend{
	"jaeger": {urlVariable: "JAEGER_URL", path: "/v1/traces"},
	"langfuse": {
		urlVariable: "LANGFUSE_BASE_URL",
		env:         []string{"LANGFUSE_AUTH=" + langfuseAuth},
		path:        "/api/public/otel/v1/traces",
		headers:     map[string]string{"Authorization": "Basic " + langfuseAuth, "x-langfuse-ingestion-version": "4"},
	},
	"phoenix": {
		urlVariable: "PHOENIX_COLLECTOR_ENDPOINT",
		env:         []string{"PHOENIX_API_KEY=phoenix-key", "PHOENIX_PROJECT_NAME=agents"},
		path:        "/v1/traces",
		headers:     map[string]string{"Authorization": "Bearer phoenix-key", "x-project-name": "agents"},
	},
	"mlflow": {
		urlVariable: "MLFLOW_TRACKING_URI",
		env:         []string{"MLFLOW_EXPERIMENT_ID=7"},
		path:        "/v1/traces",
		headers:     map[string]string{"x-mlflow-experiment-id": "7"},
	},
	"opik": {
		urlVariable: "OPIK_URL_OVERRIDE", urlPath: "/opik/api",
		// Values that YAML would read as numbers must arrive as they were written.
		env:     []string{"OPIK_API_KEY=0123", "OPIK_WORKSPACE=1e3", "OPIK_PROJECT_NAME=agents"},
		path:    "/opik/api/v1/private/otel/v1/traces",
		headers: map[string]string{"Authorization": "0123", "Comet-Workspace": "1e3", "projectName": "agents"},
	},
}

// standIn puts the backend's demands in front of a sink, and returns its address.
func (b backend) standIn(t *testing.T, sink *collectortest.Sink) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, http.MethodPost, r.Method)
		assert.Equal(t, b.path, r.URL.Path)
		assert.Equal(t, "application/x-protobuf", r.Header.Get("Content-Type"))
		assert.Contains(t, []string{"", "gzip"}, r.Header.Get("Content-Encoding"))
		for name, value := range b.headers {
			assert.Equal(t, value, r.Header.Get(name), name)
		}
		sink.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

const email = "developer@example.com"

// withIdentity returns a capture with content, and its hooks, as a ChatGPT login would send them.
func withIdentity(t *testing.T) capture.Capture {
	t.Helper()
	run := capture.Load(t, "0.177.4/content-v2")
	run.Requests = append(run.Requests, capture.Request{Logs: run.Hooks, Traces: run.Requests[0].Traces})
	for _, request := range run.Requests {
		for record := range collectortest.LogRecords(request.Logs) {
			record.Attributes().PutStr("user.email", email)
		}
	}
	return run
}

func exported(sink *collectortest.Sink) string {
	var all strings.Builder
	for _, export := range sink.Exports() {
		all.Write(export.Body)
	}
	return all.String()
}

func assertPrivate(t *testing.T, where, data string, secrets ...string) {
	t.Helper()
	for _, secret := range append(secrets, canary, email) {
		assert.Zero(t, strings.Count(data, secret), "%s in %s", secret, where)
	}
}

func assertPrivateFiles(t *testing.T, dir string, secrets ...string) {
	t.Helper()
	var files int
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
			assertPrivate(t, path, read(t, path), secrets...)
		}
		return err
	}))
	assert.NotZero(t, files)
}

func TestBackendGetsTheTreeAndNoContent(t *testing.T) {
	for name, backend := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, sink, dir := withIdentity(t), collectortest.NewSink(t), t.TempDir()
			collector := collectortest.Start(t, collectortest.Options{
				Configs: append(layers(name+".yaml"), quickSettle),
				Env:     append(slices.Clip(backend.env), backend.urlVariable+"="+backend.standIn(t, sink)+backend.urlPath),
				Dir:     dir,
			})
			collector.Send(t, run.Requests...)
			awaitTree(t, sink, run.Truth)
			collector.Stop()
			assertPrivate(t, "the exports", exported(sink))
			assertPrivateFiles(t, dir)
		})
	}
}

func TestContentGoesOnlyWhereItIsAskedFor(t *testing.T) {
	t.Parallel()
	run, spans, others := withIdentity(t), collectortest.NewSink(t), collectortest.NewSink(t)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("jaeger.yaml", "logs.yaml", "metrics.yaml", "content.yaml"), quickSettle, promptLogs),
		Env:     []string{"JAEGER_URL=" + spans.URL, "LOGS_URL=" + others.URL, "METRICS_URL=" + others.URL},
	})
	collector.Send(t, run.Requests...)
	awaitTree(t, spans, run.Truth)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, others.Logs(), countLogs(run.Requests)) })
	assert.Contains(t, exported(spans), canary+"-answer of root")
	assert.NotContains(t, exported(spans), email)
	assert.NotContains(t, exported(spans), "host.name")
	assertPrivate(t, "logs and metrics", exported(others))
}

// withoutRepeats drops the exact copies that a kill during a delivery leaves. A span that comes again changed stays.
func withoutRepeats(spans []ptrace.Span) []ptrace.Span {
	distinct := map[string]ptrace.Span{}
	for _, span := range spans {
		distinct[collectortest.Describe(span)] = span
	}
	return slices.Collect(maps.Values(distinct))
}

func TestBackendOutageNeverReachesCodexAndLosesNothing(t *testing.T) {
	for name, status := range map[string]int{"refusing": http.StatusServiceUnavailable, "silent": collectortest.NoAnswer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, sink := capture.Load(t, "0.177.4/nested-v2"), collectortest.NewSink(t)
			sink.SetStatus(status)
			collector := collectortest.Start(t, collectortest.Options{
				Configs: append(layers("jaeger.yaml", "logs.yaml"), quickSettle, promptLogs),
				Env:     []string{"JAEGER_URL=" + sink.URL, "LOGS_URL=" + sink.URL},
			})
			// Nothing is exported before the first logs have come.
			begun := 1 + slices.IndexFunc(run.Requests, capture.Request.IsLogs)
			require.Less(t, begun, len(run.Requests))
			collector.Send(t, run.Requests[:begun]...)
			eventually(t, func(c *assert.CollectT) { assert.NotZero(c, sink.Refused()) })
			collector.Send(t, run.Requests[begun:]...)

			collector.Kill()
			sink.SetStatus(http.StatusOK)
			collector.Restart()
			eventually(t, func(c *assert.CollectT) { indexSpans(withoutRepeats(sink.Spans())).requireTree(c, run.Truth) })
			eventually(t, func(c *assert.CollectT) {
				missing := map[string]bool{}
				for _, request := range run.Requests {
					for record := range collectortest.LogRecords(keptLogs(request)) {
						missing[record.ObservedTimestamp().String()] = true
					}
				}
				for _, record := range sink.Logs() {
					delete(missing, record.ObservedTimestamp().String())
				}
				assert.Empty(c, missing)
			})
		})
	}
}

// The settings that docs/reference/kubernetes.md gives for a pod whose volume dies with it.
const noLastingVolume = `yaml:
connectors: {agent_trace: {storage: null}, agent_logs: {storage: null}}
exporters:
  otlp_http/jaeger: {sending_queue: {storage: null}}
  otlp_http/logs: {endpoint: "${env:JAEGER_URL}", sending_queue: {storage: null}}
`

func TestWithoutALastingVolumeShutdownDeliversEverything(t *testing.T) {
	t.Parallel()
	run, sink := capture.Load(t, "0.177.4/nested-v2"), collectortest.NewSink(t)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("jaeger.yaml"), noLastingVolume),
		Env:     []string{"JAEGER_URL=" + sink.URL},
	})
	collector.Send(t, run.Requests...)
	collector.Stop()
	indexSpans(sink.Spans()).requireTree(t, run.Truth)
}

func TestPhoenixGetsTextUnderItsOwnNames(t *testing.T) {
	t.Parallel()
	run, sink := capture.Load(t, "0.177.4/content-v2"), collectortest.NewSink(t)
	collectortest.Start(t, collectortest.Options{
		Configs: append(layers("phoenix.yaml", "content.yaml"), quickSettle),
		Env:     []string{"PHOENIX_COLLECTOR_ENDPOINT=" + sink.URL},
	}).Send(t, run.Requests...)
	eventually(t, func(c *assert.CollectT) {
		texts := map[string]string{}
		for _, span := range sink.Spans() {
			texts[text(span.Attributes(), "output.value")] = text(span.Attributes(), "input.value")
		}
		assert.Equal(c, "[[agent:root]] "+canary+"-prompt", texts[canary+"-answer of root"])
	})
}
