# HAProxy, in front of the replicas of the folder above, of Helm or of the Operator. See docs/teams.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: codex-gateway

resources:
  - replicas.yaml
  - proxy.yaml

images:
  - {name: haproxy, newTag: "3.2"}

configMapGenerator:
  - name: codex-proxy
    files: [haproxy.cfg]
