# Agent spans to MLflow.
processors:
  isolate/mlflow:

exporters:
  otlp_http/mlflow:
    endpoint: ${env:MLFLOW_TRACKING_URI:-http://localhost:5000}
    # MLflow reads no JSON.
    encoding: proto
    headers:
      Authorization: ${env:MLFLOW_AUTHORIZATION:-}
      x-mlflow-experiment-id: ${env:MLFLOW_EXPERIMENT_ID:-0}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    traces/mlflow:
      receivers: [agent_trace]
      processors: [isolate/mlflow]
      exporters: [otlp_http/mlflow]
