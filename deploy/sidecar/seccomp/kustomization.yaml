# Puts codex.json, the seccomp profile of Codex's container, on every node. See docs/reference/kubernetes.md.
#
# codex.json is derived from Docker's default profile: default.json in github.com/moby/profiles/seccomp v0.3.0,
# by the Moby authors, under the Apache License 2.0. It differs in two ways:
#
# - containerd does not read Docker's conditions. So it has just the rules that apply on amd64 and arm64
#   to a container with no capabilities.
# - Its last three rules are for Codex's sandbox. They allow mount, pivot_root and umount2, and let clone and unshare
#   make user, mount, PID, IPC and network namespaces. Their mask is CLONE_NEWUTS | CLONE_NEWCGROUP, which stay denied.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: codex-seccomp

resources:
  - installer.yaml

configMapGenerator:
  - name: codex-seccomp
    files: [codex.json]
