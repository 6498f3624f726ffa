package stopnoticeextension

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
)

// header is on the answer to each request that comes during the notice. deploy/gateway/proxy/haproxy.cfg reads it.
const header = "X-Collector-Stopping"

type middleware struct {
	component.StartFunc
	component.ShutdownFunc
	config *Config
	// stopping never goes back to false: a collector that reloads its config makes new extensions.
	stopping atomic.Bool
}

var (
	_ extensionmiddleware.HTTPServer        = (*middleware)(nil)
	_ extensioncapabilities.PipelineWatcher = (*middleware)(nil)
)

func (m *middleware) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if m.stopping.Load() {
				w.Header().Set(header, "true")
			}
			next.ServeHTTP(w, r)
		}), nil
	}, nil
}

func (*middleware) Ready() error { return nil }

// NotReady is called when the collector is told to stop. The receivers stop once it has returned.
func (m *middleware) NotReady() error {
	m.stopping.Store(true)
	time.Sleep(m.config.Notice)
	return nil
}
