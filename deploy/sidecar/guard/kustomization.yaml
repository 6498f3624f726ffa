# Adds a container that stops a prompt's work once it has cost too much. See docs/applications.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: container.yaml
