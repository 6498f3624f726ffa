# What a replica adds to pipeline.yaml: TLS, credentials and tenants.
extensions:
  # Follows the Secret, so that a change of credentials restarts nothing.
  file_secret:
    path: /run/secrets/credentials/htpasswd
  htpasswd_auth:
    secret_provider: file_secret
  # Has the proxies hold their exports while this replica closes its port.
  stop_notice:
  health_check:
    endpoint: "[${env:POD_IP}]:13133"

receivers:
  otlp:
    protocols:
      http:
        endpoint: "[${env:POD_IP}]:4318"
        auth: {authenticator: htpasswd_auth}
        tls:
          cert_file: /run/secrets/collector-tls/tls.crt
          key_file: /run/secrets/collector-tls/tls.key
          reload_interval: 1h

processors:
  # A credential is named TEAM or TEAM.DEVELOPER. Both replace what the client sent.
  resource/tenant:
    attributes:
      - {action: upsert, key: tenant, from_context: auth.username}
      - {action: extract, key: tenant, pattern: "^(?P<team>[^.]*)"}
  spawn_link:
    metadata_keys: [auth.username]
    max_held_mib: 256
    max_agents: 500000

connectors:
  agent_trace:
    metadata_keys: [auth.username]
    max_held_mib: 512
    metric_labels: [tenant]
    # A host can move to another replica between a call's log and its span. Only one of the two may count.
    unlogged_work: skip
  # Runs only with logs.yaml.
  agent_logs:
    metadata_keys: [auth.username]

exporters:
  prometheus:
    endpoint: "[${env:POD_IP}]:8889"

service:
  extensions: [file_storage, file_secret, htpasswd_auth, stop_notice, health_check]
  pipelines:
    logs:
      processors: [memory_limiter, codex_redact, resource/tenant, spawn_link]
    traces:
      processors: [memory_limiter, codex_redact, resource/tenant, spawn_link]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:POD_IP}", port: 8888, without_type_suffix: true, without_units: true}
