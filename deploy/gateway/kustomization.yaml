# Collectors for a fleet, behind HAProxy. See docs/teams.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: codex-gateway

resources:
  - namespace.yaml
  - collectors.yaml
  - proxy

# otelcol-codex is not published: build it, and name yours here.
images:
  - {name: otelcol-codex, newName: otelcol-codex, newTag: local}

# At most as many as proxy/haproxy.cfg has servers.
replicas:
  - {name: codex-collector, count: 3}

configMapGenerator:
  - name: codex-collector
    # backend.yaml can be any backend's file from deploy/collector.
    files: [pipeline.yaml, backend.yaml, prometheus.yaml, gateway.yaml]
