package bench

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var grpcMethods = map[string]string{
	logsPath:   "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
	tracesPath: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
}

// encoded is the codec of a message that is encoded already. It ignores the answer.
type encoded struct{}

func (encoded) Marshal(body any) ([]byte, error) { return body.([]byte), nil }
func (encoded) Unmarshal([]byte, any) error      { return nil }
func (encoded) Name() string                     { return "proto" }

func dial(b *testing.B, collector *collectortest.Collector) *grpc.ClientConn {
	b.Helper()
	conn, err := grpc.NewClient(collector.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, conn.Close()) })
	return conn
}

func (e export) invoke(ctx context.Context, conn *grpc.ClientConn, options ...grpc.CallOption) error {
	return conn.Invoke(ctx, grpcMethods[e.path], e.body, nil, append(options, grpc.ForceCodec(encoded{}))...)
}
