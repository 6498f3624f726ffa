// Sends each argument to one Codex thread, as a request with a span of its own:
//
//   npm start -- "Have two subagents review this folder" "Now sum it up"
//
// The spans go where the standard OTEL_EXPORTER_OTLP_* variables say.
import { Codex } from "@openai/codex-sdk";
import { context, propagation, trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";

const telemetry = new NodeSDK({ serviceName: "app" });
telemetry.start();

// Codex must not get this application's exporter settings: it would send their headers with its own exports.
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("OTEL_EXPORTER_")),
) as Record<string, string>;

function ask(prompt: string, threadId: string | null) {
  return trace.getTracer("app").startActiveSpan("Request", async (span) => {
    try {
      const carrier: Record<string, string> = {};
      propagation.inject(context.active(), carrier);
      // A client's env is fixed, so each request makes a client. That starts no process.
      const codex = new Codex({ env: { ...inherited, TRACEPARENT: carrier.traceparent } });
      const thread = threadId ? codex.resumeThread(threadId) : codex.startThread();
      console.log((await thread.run(prompt)).finalResponse);
      return thread.id;
    } finally {
      span.end();
    }
  });
}

try {
  let threadId: string | null = null;
  for (const prompt of process.argv.slice(2)) {
    threadId = await ask(prompt, threadId);
  }
} finally {
  await telemetry.shutdown();
}
