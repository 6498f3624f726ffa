apiVersion: v1
kind: Service
metadata:
  name: codex-app-server
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: codex-app-server}
  ports:
    - {name: app-server, port: 4500}
---
# App Server has no TLS, and its token runs commands, so only pods with this label reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: codex-app-server
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: codex-app-server}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector: {matchLabels: {codex-app-server-client: "true"}}
      ports: [{port: 4500}]
    - ports: [{port: 8888}, {port: 8889}, {port: 13133}]
---
# A StatefulSet, so that a new pod finds the open turns and unsent spans of the old one.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: codex-app-server
spec:
  serviceName: codex-app-server
  replicas: 1
  # The default policy never replaces a pod that is not ready, so a mended config would not reach it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: codex-app-server}
  template:
    metadata:
      # Prometheus finds the collector by the second label.
      labels: {app.kubernetes.io/name: codex-app-server, codex-collector: "true"}
    spec:
      automountServiceAccountToken: false
      # For Codex's last turns and exports first, then for the collector's flush.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: collector
          image: otelcol-codex
          # A native sidecar: ready before Codex starts, and stopped after Codex has ended.
          restartPolicy: Always
          args:
            - --config=/etc/otelcol-codex/pipeline.yaml
            - --config=/etc/otelcol-codex/backend.yaml
            - --config=/etc/otelcol-codex/prometheus.yaml
            - --config=/etc/otelcol-codex/sidecar.yaml
          envFrom:
            - secretRef: {name: codex-backend}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            - {name: STATE_DIR, value: /var/lib/otelcol-codex/state}
            - {name: GOMEMLIMIT, value: 640MiB}
            # Where `show` finds Codex's transcripts. The collector itself does not read them.
            - {name: CODEX_HOME, value: /home/codex/.codex}
          ports:
            - {name: metrics, containerPort: 8888}
            - {name: agent-metrics, containerPort: 8889}
            - {name: health, containerPort: 13133}
          startupProbe: {httpGet: {port: health}, periodSeconds: 1, failureThreshold: 120}
          livenessProbe: {httpGet: {port: health}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # An export of 256 MiB, the most that pipeline.yaml allows, takes up to 900 MiB for a moment.
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: collector-config, mountPath: /etc/otelcol-codex, readOnly: true}
            - {name: collector-state, mountPath: /var/lib/otelcol-codex}
            - {name: codex-home, subPath: .codex, mountPath: /home/codex/.codex, readOnly: true}
      containers:
        - name: codex
          image: codex
          args:
            - app-server
            - --listen=ws://0.0.0.0:4500
            - --ws-auth=capability-token
            - --ws-token-sha256=$(TOKEN_SHA256)
          env:
            # The token itself never enters this container.
            - {name: TOKEN_SHA256, valueFrom: {secretKeyRef: {name: codex-app-server-token, key: sha256}}}
            # Codex runs the shell's startup files outside its sandbox, so HOME is a folder that no agent can write to.
            - {name: HOME, value: /home/node}
            - {name: CODEX_HOME, value: /home/codex/.codex}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.pod.name=$(POD_NAME),k8s.namespace.name=$(POD_NAMESPACE)
            # With its default queue, Codex drops spans when many agents run at once.
            - {name: OTEL_BSP_MAX_QUEUE_SIZE, value: "65536"}
            - {name: OTEL_BSP_MAX_EXPORT_BATCH_SIZE, value: "4096"}
          workingDir: /workspace
          ports:
            - {name: app-server, containerPort: 4500}
          readinessProbe: {httpGet: {path: /readyz, port: app-server}, periodSeconds: 2, failureThreshold: 15}
          livenessProbe: {httpGet: {path: /healthz, port: app-server}, initialDelaySeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            runAsUser: 1000
            # The default profile denies Codex's sandbox its namespaces. The folder seccomp/ puts this one on the nodes.
            seccompProfile: {type: Localhost, localhostProfile: otelcol-codex/codex.json}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: codex-config, mountPath: /etc/codex, readOnly: true}
            - {name: codex-home, mountPath: /home/codex}
            # The kubelet creates the folder of a subPath.
            - {name: codex-home, subPath: workspace, mountPath: /workspace}
            - {name: codex-home, subPath: .codex, mountPath: /home/codex/.codex}
            # Codex refuses to hide its home from agents if it has put helper links there. It warns, and works without them.
            - {name: empty, mountPath: /home/codex/.codex/tmp, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: collector-config, configMap: {name: codex-collector}}
        - {name: codex-config, configMap: {name: codex-config}}
        - {name: empty, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: collector-state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}}
    - metadata: {name: codex-home}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
