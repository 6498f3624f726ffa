// Command launcher runs a command, normally Codex, inside a span of its own, so
// that agent_trace hangs Codex's turns under that span:
//
//	go run ./examples/launcher codex exec "Review this repository"
//
// The span goes where the standard OTEL_EXPORTER_OTLP_* variables say, over OTLP/HTTP.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"strings"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: launcher COMMAND [ARGUMENT...]")
	}
	if err := launch(context.Background(), exec.CommandContext(context.Background(), os.Args[1], os.Args[2:]...)); err != nil {
		log.Fatal(err)
	}
}

func launch(ctx context.Context, cmd *exec.Cmd) (err error) {
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter),
		sdktrace.WithResource(resource.NewSchemaless(semconv.ServiceName("launcher"))))
	defer func() { err = errors.Join(err, provider.Shutdown(ctx)) }()

	inSpan, span := provider.Tracer("launcher").Start(ctx, "Application run")
	defer span.End()
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(inSpan, carrier)
	traceparent := carrier.Get("traceparent")

	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(cmd.Environ(),
		// Codex puts this on both its signals.
		"OTEL_RESOURCE_ATTRIBUTES="+strings.TrimPrefix(os.Getenv("OTEL_RESOURCE_ATTRIBUTES")+",codex.traceparent="+traceparent, ","),
		// `otelcol-codex wrap` and `otelcol-codex hook` read this.
		"CODEX_TRACEPARENT="+traceparent)
	if err = cmd.Run(); err != nil {
		span.SetStatus(codes.Error, err.Error())
	}
	return err
}
