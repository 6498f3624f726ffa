# The same as scrape.yaml, for the Prometheus Operator. Use one of the two.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: otelcol-codex
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {codex-collector: "true"}
  podMetricsEndpoints:
    - port: metrics
    - port: agent-metrics
