package requestlimitextension

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// minItemBytes is the size of an empty item. A request that is too small to
// hold too many, as nearly all are, is not looked at.
const minItemBytes = 2

type middleware struct {
	component.StartFunc
	component.ShutdownFunc
	maxItems int64
	logger   *zap.Logger
}

var (
	_ extensionmiddleware.HTTPServer = (*middleware)(nil)
	_ extensionmiddleware.GRPCServer = (*middleware)(nil)
)

func (m *middleware) isSmall(size int64) bool { return size >= 0 && size/minItemBytes <= m.maxItems }

// check reads a request until it ends or passes a limit. Codex does not show
// its user a refusal, so that is logged too.
func (m *middleware) check(request io.Reader, count func(*counter) error) error {
	err := count(newCounter(request, m.maxItems))
	if err != nil {
		m.logger.Warn("Refused a request", zap.Error(err))
	}
	return err
}

// GetHTTPHandler returns a handler that runs after decompression.
func (m *middleware) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !m.isSmall(r.ContentLength) {
				count := protobufOf(r.URL.Path)
				if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "application/json") {
					count = (*counter).json
				}
				body := &replay{Closer: r.Body}
				body.refusal = m.check(io.TeeReader(r.Body, body), count)
				r.Body = body
			}
			next.ServeHTTP(w, r)
		}), nil
	}, nil
}

// replay gives the receiver the body that was checked, or else the refusal,
// which the receiver then answers in the client's encoding.
type replay struct {
	io.Closer
	// chunks lets go of each chunk once it is read.
	chunks  net.Buffers
	refusal error
}

func (r *replay) Write(chunk []byte) (int, error) {
	r.chunks = append(r.chunks, bytes.Clone(chunk))
	return len(chunk), nil
}

func (r *replay) Read(to []byte) (int, error) {
	if r.refusal != nil {
		return 0, r.refusal
	}
	return r.chunks.Read(to)
}

// GetGRPCServerOptions returns a codec, since an interceptor runs only after decoding.
func (m *middleware) GetGRPCServerOptions(context.Context) ([]grpc.ServerOption, error) {
	return []grpc.ServerOption{grpc.ForceServerCodecV2(codec{encoding.GetCodecV2(proto.Name), m})}, nil
}

type codec struct {
	encoding.CodecV2
	limit *middleware
}

func (c codec) Unmarshal(data mem.BufferSlice, request any) error {
	if !c.limit.isSmall(int64(data.Len())) {
		reader := data.Reader()
		defer func() { _ = reader.Close() }() // it only frees buffers
		if err := c.limit.check(reader, protobufOf(fmt.Sprintf("%T", request))); err != nil {
			return err
		}
	}
	return c.CodecV2.Unmarshal(data, request)
}
