# A job for Prometheus's own config. It finds the collectors of every folder in deploy/.
scrape_configs:
  - job_name: otelcol-codex
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: codex-collector=true}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics|agent-metrics}
      - {target_label: pod, source_labels: [__meta_kubernetes_pod_name]}
