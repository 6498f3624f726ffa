# What the pod adds to pipeline.yaml. OTLP stays on loopback; the ports on
# the pod's address take no data.
extensions:
  health_check:
    endpoint: "[${env:POD_IP}]:13133"
  # One App Server's exports. A larger one still passes, alone.
  request_limit: {max_in_flight_mib: 64}

connectors:
  agent_trace:
    # One App Server's sessions, within the container's memory.
    max_held_mib: 64
    # This collector gets all that its Codex sends, so spans can make up for a lost log.
    unlogged_work: count
    # A new pod means a new Codex, so the turns that the old one left open are over.
    sender_instance: ${env:POD_UID}
    # For each customer's cost, uncomment these. See docs/applications.md.
    # tracestate_attributes: {customer: customer.id}
    # metric_labels: [customer.id]

exporters:
  prometheus:
    endpoint: "[${env:POD_IP}]:8889"

service:
  extensions: [file_storage, health_check]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:POD_IP}", port: 8888, without_type_suffix: true, without_units: true}
