# What a replica adds to pipeline.yaml: TLS, credentials and tenants.
extensions:
  basicauth:
    htpasswd: {file: /run/secrets/credentials/htpasswd}
  health_check:
    endpoint: "[${env:POD_IP}]:13133"

receivers:
  otlp:
    protocols:
      http:
        endpoint: "[${env:POD_IP}]:4318"
        auth: {authenticator: basicauth}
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

service:
  extensions: [file_storage, basicauth, health_check]
  pipelines:
    logs:
      processors: [memory_limiter, transform/private, resource/tenant, spawn_link]
    traces:
      processors: [memory_limiter, transform/private, resource/tenant, spawn_link]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:POD_IP}", port: 8888, without_type_suffix: true, without_units: true}
