apiVersion: v1
kind: Service
metadata:
  name: codex-collector
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: codex-collector}
  ports:
    - {name: otlp, port: 4318}
    - {name: metrics, port: 8888}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: codex-collector
spec:
  serviceName: codex-collector
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: codex-collector}
  template:
    metadata:
      # Prometheus finds the collector by the second label.
      labels: {app.kubernetes.io/name: codex-collector, codex-collector: "true"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: codex-collector}}
      containers:
        - name: collector
          image: otelcol-codex
          args:
            - --config=/etc/otelcol-codex/pipeline.yaml
            - --config=/etc/otelcol-codex/backend.yaml
            - --config=/etc/otelcol-codex/prometheus.yaml
            - --config=/etc/otelcol-codex/gateway.yaml
          envFrom:
            - secretRef: {name: codex-backend}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: STATE_DIR, value: /var/lib/otelcol-codex/state}
            - {name: GOMEMLIMIT, value: 3GiB}
          ports:
            - {name: otlp, containerPort: 4318}
            - {name: metrics, containerPort: 8888}
            - {name: agent-metrics, containerPort: 8889}
            - {name: health, containerPort: 13133}
          startupProbe: {httpGet: {port: health}, periodSeconds: 1, failureThreshold: 300}
          # Ready only after about 10 s of health, so that it has its hosts back before an update stops the next replica.
          readinessProbe: {httpGet: {port: health}, timeoutSeconds: 5, periodSeconds: 5, successThreshold: 5}
          livenessProbe: {httpGet: {port: health}, timeoutSeconds: 5, failureThreshold: 6}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            # No CPU limit: Codex drops spans when its receiver is throttled.
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol-codex, readOnly: true}
            - {name: credentials, mountPath: /run/secrets/credentials, readOnly: true}
            - {name: collector-tls, mountPath: /run/secrets/collector-tls, readOnly: true}
            - {name: state, mountPath: /var/lib/otelcol-codex}
      volumes:
        - {name: config, configMap: {name: codex-collector}}
        - {name: credentials, secret: {secretName: codex-credentials}}
        - {name: collector-tls, secret: {secretName: codex-collector-tls}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: codex-collector
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: codex-collector}
---
# Data that went around the proxy would reach any replica.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: codex-collector
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: codex-collector}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: codex-proxy}}
      ports: [{port: otlp}, {port: health}]
    - ports: [{port: metrics}, {port: agent-metrics}]
