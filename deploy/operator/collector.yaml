# The gateway's replicas, for the OpenTelemetry Operator. See docs/teams.md.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  # The Operator names the StatefulSet and the Service codex-collector.
  name: codex
  labels: {codex-collector: "true"}
spec:
  mode: statefulset
  replicas: 3
  # otelcol-codex is not published: build it, and name yours here.
  image: otelcol-codex:local
  # The Operator's upgrades rewrite a config for its own image's version.
  upgradeStrategy: none
  observability:
    # Prometheus finds the pods by their label, and would scrape them twice.
    metrics: {disablePrometheusAnnotations: true}
  podDisruptionBudget: {maxUnavailable: 1}
  terminationGracePeriodSeconds: 60
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  resources:
    requests: {cpu: "1", memory: 4Gi}
    # No CPU limit: Codex drops spans when its receiver is throttled.
    limits: {memory: 4Gi}
  startupProbe: {periodSeconds: 1, failureThreshold: 300}
  # Ready only after about 10 s of health, so that it has its hosts back before an update stops the next replica.
  readinessProbe: {timeoutSeconds: 5, periodSeconds: 5, successThreshold: 5}
  livenessProbe: {timeoutSeconds: 5, failureThreshold: 6}
  ports:
    - {name: agent-metrics, port: 8889}
  envFrom:
    - secretRef: {name: codex-backend}
  env:
    - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: STATE_DIR, value: /var/lib/otelcol-codex/state}
    - {name: GOMEMLIMIT, value: 3GiB}
  volumeMounts:
    - {name: credentials, mountPath: /run/secrets/credentials, readOnly: true}
    - {name: collector-tls, mountPath: /run/secrets/collector-tls, readOnly: true}
    - {name: state, mountPath: /var/lib/otelcol-codex}
  volumes:
    - {name: credentials, secret: {secretName: codex-credentials}}
    - {name: collector-tls, secret: {secretName: codex-collector-tls}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
  # The configs of deploy/gateway, merged by `make sync-deploy`.
  config:
    connectors:
      agent_logs:
        metadata_keys: [auth.username]
      agent_trace:
        max_held_mib: 512
        metadata_keys: [auth.username]
        metric_labels: [tenant]
        storage: file_storage
        unlogged_work: skip
      forward/linked: {}
    exporters:
      nop: {}
      otlp_http/jaeger:
        endpoint: ${env:JAEGER_URL}
        retry_on_failure:
          max_elapsed_time: 0
        sending_queue:
          batch:
            max_size: 3145728
            min_size: 262144
          queue_size: 1073741824
          sizer: bytes
          storage: file_storage
        timeout: 30s
      prometheus:
        endpoint: '[${env:POD_IP}]:8889'
        metric_expiration: 87600h
        without_scope_info: true
    extensions:
      file_secret:
        path: /run/secrets/credentials/htpasswd
      file_storage:
        compaction:
          cleanup_on_start: true
          directory: ${env:STATE_DIR:-otelcol-codex-state}
          on_rebound: true
        create_directory: true
        directory: ${env:STATE_DIR:-otelcol-codex-state}
        directory_permissions: "0700"
        fsync: true
      health_check:
        endpoint: '[${env:POD_IP}]:13133'
      htpasswd_auth:
        secret_provider: file_secret
      stop_notice: {}
    processors:
      codex_redact:
        drop_unused: true
      delta_to_cumulative:
        max_stale: 87600h
      isolate/jaeger: {}
      memory_limiter:
        check_interval: 1s
        limit_percentage: 95
        spike_limit_percentage: 10
      resource/tenant:
        attributes:
          - action: upsert
            from_context: auth.username
            key: tenant
          - action: extract
            key: tenant
            pattern: ^(?P<team>[^.]*)
      spawn_link:
        max_agents: 500000
        max_held_mib: 256
        metadata_keys: [auth.username]
        storage: file_storage
    receivers:
      otlp:
        protocols:
          http:
            auth:
              authenticator: htpasswd_auth
            endpoint: '[${env:POD_IP}]:4318'
            max_request_body_size: 268435456
            tls:
              cert_file: /run/secrets/collector-tls/tls.crt
              key_file: /run/secrets/collector-tls/tls.key
              reload_interval: 1h
    service:
      extensions: [file_storage, file_secret, htpasswd_auth, stop_notice, health_check]
      pipelines:
        logs:
          exporters: [forward/linked]
          processors: [memory_limiter, codex_redact, resource/tenant, spawn_link]
          receivers: [otlp]
        logs/agents:
          exporters: [agent_trace]
          receivers: [forward/linked]
        metrics/prometheus:
          exporters: [prometheus]
          processors: [delta_to_cumulative]
          receivers: [agent_trace]
        traces:
          exporters: [agent_trace]
          processors: [memory_limiter, codex_redact, resource/tenant, spawn_link]
          receivers: [otlp]
        traces/agents:
          exporters: [nop]
          receivers: [agent_trace]
        traces/jaeger:
          exporters: [otlp_http/jaeger]
          processors: [isolate/jaeger]
          receivers: [agent_trace]
      telemetry:
        metrics:
          readers:
            - pull:
                exporter:
                  prometheus:
                    host: ${env:POD_IP}
                    port: 8888
                    without_type_suffix: true
                    without_units: true
