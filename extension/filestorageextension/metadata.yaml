display_name: file_storage extension
type: file_storage
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

telemetry:
  metrics:
    extension_file_storage_damaged_states:
      enabled: true
      stability: alpha
      description: Times that a component's state was damaged, and set aside.
      unit: "{state}"
      sum: {value_type: int, monotonic: true}
    extension_file_storage_late_syncs:
      enabled: true
      stability: alpha
      description: Batches that counted as stored before the disk had synced them.
      unit: "{batch}"
      sum: {value_type: int, monotonic: true}
