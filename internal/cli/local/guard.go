package local

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/otlphttp"
)

var guardType = component.MustNewType("local_guard")

var (
	errForeign  = errors.New("this collector takes no request from a web page, or under another name than localhost")
	errNoSecret = errors.New("this collector takes records only from the Codex that `otelcol-codex setup` or `wrap` pointed at it")
)

// guard is a middleware that refuses a request before its body is read. The stock
// bearertokenauth sees no Host, and cannot run until there is a secret.
type guard struct {
	component.StartFunc
	component.ShutdownFunc
	header string
	// secret is asked at each request. While it is empty, none is needed.
	secret   func() (string, error)
	logger   *zap.Logger
	warnOnce sync.Once
}

var (
	_ extensionmiddleware.HTTPServer = (*guard)(nil)
	_ extensionmiddleware.GRPCServer = (*guard)(nil)
)

// request is what both transports tell of one.
type request struct {
	listener             net.Addr
	host, origin, secret string
}

// check logs its first refusal, of which Codex would tell nobody.
func (g *guard) check(r request) error {
	err := g.refusal(r)
	if err != nil {
		g.warnOnce.Do(func() { g.logger.Warn("Refused a request. Later ones are not logged", zap.Error(err)) })
	}
	return err
}

func (g *guard) refusal(r request) error {
	// A web site can point its own name at 127.0.0.1. A user who listens on another address has other names.
	listener, _ := r.listener.(*net.TCPAddr)
	listensOnLoopback := listener != nil && listener.IP.IsLoopback()
	hasForeignHost := listensOnLoopback && !isLocal("//"+r.host)
	hasForeignOrigin := r.origin != "" && !isLocal(r.origin)
	if hasForeignHost || hasForeignOrigin {
		return errForeign
	}
	want, err := g.secret()
	if err != nil {
		return fmt.Errorf("the collector cannot read its secret: %w", err)
	}
	if want != "" && subtle.ConstantTimeCompare([]byte(r.secret), []byte(want)) != 1 {
		return errNoSecret
	}
	return nil
}

func isLocal(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip := net.ParseIP(parsed.Hostname())
	return strings.EqualFold(parsed.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (g *guard) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			listener, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
			switch err := g.check(request{listener, r.Host, r.Header.Get("Origin"), r.Header.Get(g.header)}); {
			case err == nil:
				next.ServeHTTP(w, r)
			case errors.Is(err, errNoSecret):
				otlphttp.Refuse(w, r, http.StatusUnauthorized, status.New(codes.Unauthenticated, err.Error()))
			default:
				otlphttp.Refuse(w, r, http.StatusForbidden, status.New(codes.PermissionDenied, err.Error()))
			}
		}), nil
	}, nil
}

// GetGRPCServerOptions implements extensionmiddleware.GRPCServer.
func (g *guard) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{grpc.InTapHandle(func(ctx context.Context, info *tap.Info) (context.Context, error) {
		r := request{host: first(info.Header, ":authority"), origin: first(info.Header, "origin"), secret: first(info.Header, g.header)}
		if sender, known := peer.FromContext(ctx); known {
			r.listener = sender.LocalAddr
		}
		if err := g.check(r); err != nil {
			return ctx, status.Error(codes.Unauthenticated, err.Error())
		}
		return ctx, nil
	})}, nil
}

func first(header metadata.MD, name string) string { return cmp.Or(header.Get(name)...) }
