display_name: htpasswd_auth extension
type: htpasswd_auth
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

config:
  description: Config is the configuration of the htpasswd_auth extension.
  properties:
    secret_provider:
      description: Names the extension that supplies the htpasswd file, such as [`file_secret`](../filesecretextension/README.md).
      type: component_id
      pointer: true
  required: [secret_provider]

tests:
  config:
    secret_provider: file_secret
  # The generated test's host has no secret provider. authenticator_test.go starts and stops the extension.
  skip_lifecycle: true

attributes:
  name:
    description: A name in the htpasswd file.
    type: string
  reason:
    description: Why the request was refused.
    type: string
    enum: [missing, malformed, unknown_name, wrong_password]

telemetry:
  metrics:
    extension_htpasswd_auth_old_password_requests:
      enabled: true
      stability: alpha
      description: Requests that were accepted with an old password. A name has a series only while it has an old password.
      unit: "{request}"
      attributes: [name]
      sum: {value_type: int, monotonic: true, async: true}
    extension_htpasswd_auth_refused_requests:
      enabled: true
      stability: alpha
      description: Requests that were refused for their credential.
      unit: "{request}"
      attributes: [reason]
      sum: {value_type: int, monotonic: true}
