# Only the `privileged` level lets a pod mount a node's folder, so the installer stays out of Codex's namespace.
apiVersion: v1
kind: Namespace
metadata:
  name: codex-seccomp
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# A DaemonSet, so that a node that joins later gets the profile too.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: codex-seccomp
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: codex-seccomp}
  template:
    metadata:
      labels: {app.kubernetes.io/name: codex-seccomp}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      # `sleep` has nothing to finish, and as PID 1 it ignores SIGTERM.
      terminationGracePeriodSeconds: 1
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: install
          image: busybox:1.37
          # The rename keeps a container that starts meanwhile from reading half a file.
          command: [sh, -c, cp /profile/codex.json /node/codex.json.new && mv /node/codex.json.new /node/codex.json]
          resources: &resources
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 64Mi}
          securityContext:
            # The node's folder is root's.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: profile, mountPath: /profile, readOnly: true}
            - {name: node, mountPath: /node}
      containers:
        # A DaemonSet's pod must keep running. This container has no access to the node.
        - name: idle
          image: busybox:1.37
          command: [sleep, infinity]
          resources: *resources
          securityContext:
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - {name: profile, configMap: {name: codex-seccomp}}
        # Change /var/lib/kubelet if your kubelets have another --root-dir.
        - {name: node, hostPath: {path: /var/lib/kubelet/seccomp/otelcol-codex, type: DirectoryOrCreate}}
