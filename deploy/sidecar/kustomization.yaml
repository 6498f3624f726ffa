# Codex App Server with the collector beside it. See docs/applications.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: codex

resources:
  - namespace.yaml
  - app-server.yaml

# To stop a prompt that runs away, uncomment this, and set its limit in guard/container.yaml.
# components: [guard]

# Neither image is published: build them, and name yours here.
images:
  - {name: otelcol-codex, newName: otelcol-codex, newTag: local}
  - {name: codex, newName: codex, newTag: 0.177.4}

configMapGenerator:
  - name: codex-collector
    # backend.yaml can be any backend's file from deploy/collector.
    files: [pipeline.yaml, backend.yaml, prometheus.yaml, sidecar.yaml]
  - name: codex-config
    files: [config.toml, requirements.toml]
