# One Service for each server of haproxy.cfg. A pod's address changes when it is replaced, and DNS
# can give the old one for 30 s. A Service's address stays, and leads to the new pod at once.
#
# They select by the pod's name, which is the same under kustomize, Helm and the Operator.
# They include a pod that is not ready, because the proxy notices sooner that it listens.
apiVersion: v1
kind: Service
metadata: {name: codex-collector-0}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-0}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-1}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-1}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-2}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-2}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-3}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-3}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-4}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-4}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-5}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-5}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-6}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-6}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-7}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-7}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-8}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-8}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-9}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-9}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-10}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-10}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
---
apiVersion: v1
kind: Service
metadata: {name: codex-collector-11}
spec:
  selector: {statefulset.kubernetes.io/pod-name: codex-collector-11}
  publishNotReadyAddresses: true
  ports: [{name: otlp, port: 4318}, {name: health, port: 13133}]
