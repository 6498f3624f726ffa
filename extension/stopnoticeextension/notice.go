package stopnoticeextension

import (
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
)

type notice struct {
	component.StartFunc
	component.ShutdownFunc
	config *Config
}

var (
	_ extensioncapabilities.Dependent       = (*notice)(nil)
	_ extensioncapabilities.PipelineWatcher = (*notice)(nil)
)

// Dependencies has the health check told of a stop first, so that it fails throughout the notice.
func (n *notice) Dependencies() []component.ID { return []component.ID{n.config.HealthCheck} }

func (*notice) Ready() error { return nil }

// NotReady is called when the collector is told to stop. The receivers stop once it has returned.
func (n *notice) NotReady() error {
	time.Sleep(n.config.Notice)
	return nil
}
