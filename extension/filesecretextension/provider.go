package filesecretextension

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
)

// provider has the methods that an authenticator asks of its secret_provider.
type provider struct {
	config   *Config
	logger   *zap.Logger
	stopping chan struct{}
	reloader sync.WaitGroup

	mu          sync.Mutex
	secret      string
	subscribers []func(string)
}

// Start polls, because Kubernetes updates a Secret by moving a link, which a watch on the file misses.
func (p *provider) Start(context.Context, component.Host) error {
	if err := p.reload(); err != nil {
		return err
	}
	p.reloader.Go(func() {
		for {
			select {
			case <-p.stopping:
				return
			case <-time.After(p.config.ReloadInterval):
				if err := p.reload(); err != nil {
					p.logger.Warn("Cannot read the secret. The last one stays in use.", zap.Error(err))
				}
			}
		}
	})
	return nil
}

func (p *provider) Shutdown(context.Context) error {
	close(p.stopping)
	p.reloader.Wait()
	return nil
}

func (p *provider) reload() error {
	secret, err := readText(p.config.Path)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if secret == p.secret {
		return nil
	}
	p.secret = secret
	for _, notify := range p.subscribers {
		notify(secret)
	}
	return nil
}

// GetSecret returns the file's content, as last read.
func (p *provider) GetSecret(context.Context) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.secret, nil
}

// OnChange adds a function that gets each new content.
func (p *provider) OnChange(notify func(string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subscribers = append(p.subscribers, notify)
}
