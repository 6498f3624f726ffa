# Prometheus rules over the collector's own metrics (port 8888), and those of
# prometheus.yaml (8889). Not a collector config.
groups:
  - name: otelcol-codex
    rules:
      # increase() would miss the first calls of each series. A collector's series
      # never reset, because each start has its own, so the difference is exact.
      - record: team:codex_cost:increase1d
        expr: >-
          sum by (team) (
            last_over_time(codex_cost_total[1d]) - last_over_time(codex_cost_total[1d] offset 1d)
            or last_over_time(codex_cost_total[1d])
          )
      - alert: CodexTeamSpendHigh
        # Set your own limit, in US dollars.
        expr: team:codex_cost:increase1d > 500
        labels: {severity: warning}
        annotations:
          summary: 'Team {{ $labels.team }} spent ${{ $value | printf "%.0f" }} at list prices in 24 hours'
      - record: codex_version:spawn_link_edges:increase1h
        expr: sum by (codex_version) (increase(otelcol_processor_spawn_link_edges[1h]))
      - record: codex_version:spawn_link_unlinked:increase1h
        expr: sum by (codex_version) (increase(otelcol_processor_spawn_link_unlinked[1h]))
      # A release that links nothing has no series of edges, so this is no plain sum.
      - record: codex_version:spawn_link_verdicts:increase1h
        expr: sum by (codex_version) ({__name__=~"codex_version:spawn_link_(edges|unlinked):increase1h"})
      - alert: CodexLinkRateLow
        expr: >-
          codex_version:spawn_link_unlinked:increase1h / codex_version:spawn_link_verdicts:increase1h > 0.1
          and codex_version:spawn_link_verdicts:increase1h >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Codex {{ $labels.codex_version }}: {{ $value | humanizePercentage }} of subagents are not linked"
      - alert: CodexBackendQueueFilling
        expr: otelcol_exporter_queue_size / otelcol_exporter_queue_capacity > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.exporter }} is {{ $value | humanizePercentage }} full"
      - alert: CodexBackendQueueOverflows
        expr: increase({__name__=~"otelcol_exporter_enqueue_failed_.+", exporter=~"isolate.*"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.exporter }} drops data, because its backend's queue is full"
      - alert: CodexExportsRefused
        expr: >-
          increase(otelcol_receiver_refused_log_records[10m]) > 0
          or increase(otelcol_receiver_refused_spans[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses exports, which Codex does not send again"
      # These series appear with their first failure, which increase() alone would miss.
      - alert: CodexBackendRejects
        expr: >-
          increase(otelcol_exporter_send_failed_spans[10m]) > 0
          or increase(otelcol_exporter_send_failed_log_records[10m]) > 0
          or (otelcol_exporter_send_failed_spans > 0 unless otelcol_exporter_send_failed_spans offset 10m)
          or (otelcol_exporter_send_failed_log_records > 0 unless otelcol_exporter_send_failed_log_records offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "The backend of {{ $labels.exporter }} rejects data for good"
      - alert: CodexBackendRejectsSome
        expr: >-
          increase(otelcol_exporter_rejected_items[10m]) > 0
          or (otelcol_exporter_rejected_items unless otelcol_exporter_rejected_items offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "The backend of {{ $labels.exporter }} rejects some {{ $labels.signal }}. The collector's log has its reason"
      - alert: CodexRequestsRefused
        expr: >-
          increase(otelcol_extension_request_limit_refused_requests{reason!="stalled"}[10m]) > 0
          or (otelcol_extension_request_limit_refused_requests{reason!="stalled"}
          unless otelcol_extension_request_limit_refused_requests offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses requests as {{ $labels.reason }}, before it decodes them"
      # One laptop that loses its network is no fault of the collector's.
      - alert: CodexUploadsStall
        expr: increase(otelcol_extension_request_limit_refused_requests{reason="stalled"}[10m]) > 10
        labels: {severity: warning}
        annotations:
          summary: "Many uploads to {{ $labels.instance }} stall or break off, and Codex does not send them again"
      - alert: CodexCredentialRefused
        expr: >-
          increase(otelcol_extension_htpasswd_auth_refused_requests[10m]) > 0
          or (otelcol_extension_htpasswd_auth_refused_requests unless otelcol_extension_htpasswd_auth_refused_requests offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers exports with 401 ({{ $labels.reason }}). Its log names the hosts"
      - alert: CodexSessionsClosedEarly
        expr: >-
          increase(otelcol_connector_agent_trace_overflows[10m]) > 0
          or (otelcol_connector_agent_trace_overflows unless otelcol_connector_agent_trace_overflows offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} exports open turns as incomplete. Raise max_held_mib of agent_trace"
      - alert: CodexSeriesOverflow
        expr: >-
          increase(otelcol_connector_agent_trace_series_overflows[10m]) > 0
          or (otelcol_connector_agent_trace_series_overflows unless otelcol_connector_agent_trace_series_overflows offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for more series of a team, which its log names"
      - alert: CodexStorageFails
        expr: >-
          increase(otelcol_connector_agent_trace_storage_errors[10m]) > 0
          or increase(otelcol_processor_spawn_link_storage_errors[10m]) > 0
          or (otelcol_connector_agent_trace_storage_errors unless otelcol_connector_agent_trace_storage_errors offset 10m)
          or (otelcol_processor_spawn_link_storage_errors unless otelcol_processor_spawn_link_storage_errors offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "The storage of {{ $labels.instance }} has the fault {{ $labels.fault }}, so a crash can lose what it has answered"
      - alert: CodexStateDamaged
        expr: >-
          increase(otelcol_extension_file_storage_damaged_states[10m]) > 0
          or (otelcol_extension_file_storage_damaged_states unless otelcol_extension_file_storage_damaged_states offset 10m)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found a component's state damaged, and has lost what it held. Its log names the file"
      - alert: CodexDiskSlow
        expr: >-
          increase(otelcol_extension_file_storage_late_syncs[10m]) > 0
          or (otelcol_extension_file_storage_late_syncs unless otelcol_extension_file_storage_late_syncs offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers before its disk has synced, so a power cut can lose what it has answered"
