package htpasswdauthextension

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.opentelemetry.io/collector/client"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	// hostHeader names the machine that sent a request. Behind a proxy, its address does not.
	hostHeader   = "x-codex-host"
	maxHostBytes = 64

	// In one period, a message is logged once for each sender, and for at most maxSenders of them.
	period     = time.Minute
	maxSenders = 10
)

// sender is who sent a request. Its name is one of the file's, or empty. Its host is short, printable text.
type sender struct{ name, host string }

// logSender tells the operator which machine needs another credential.
func (a *authenticator) logSender(ctx context.Context, level zapcore.Level, message, name string, headers map[string][]string) {
	from := sender{name: name, host: printable(headerValue(headers, hostHeader), maxHostBytes)}
	if !a.throttle.allows(message, from, time.Now()) {
		return
	}
	a.logger.Log(level, message,
		zap.String("name", from.name), zap.String("host", from.host), zap.Any("address", client.FromContext(ctx).Addr))
}

// printable cuts a client's text, and replaces whatever a terminal would act on.
func printable(text string, maxBytes int) string {
	cut := strings.Clone(text[:min(len(text), maxBytes)])
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, cut)
}

// throttle bounds the log. Each message has its own allowance, so that a flood of one kind hides no other.
type throttle struct {
	mu          sync.Mutex
	periodStart time.Time
	logged      map[string][]sender
}

func (t *throttle) allows(message string, from sender, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.periodStart) >= period {
		t.periodStart = now
		t.logged = map[string][]sender{}
	}
	senders := t.logged[message]
	if len(senders) >= maxSenders || slices.Contains(senders, from) {
		return false
	}
	t.logged[message] = append(senders, from)
	return true
}
