apiVersion: v1
kind: Service
metadata:
  name: codex-gateway
spec:
  type: LoadBalancer
  # Keeps the source address, which places a client that sends no x-codex-host.
  externalTrafficPolicy: Local
  selector: {app.kubernetes.io/name: codex-proxy}
  ports:
    - {name: otlp, port: 443, targetPort: otlp}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: codex-proxy
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: codex-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: codex-proxy}
    spec:
      automountServiceAccountToken: false
      # For preStop, and then for the 60 s that a client's idle connection can last.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: codex-proxy}}
      containers:
        - name: haproxy
          image: haproxy
          args: [-f, /etc/haproxy/haproxy.cfg]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: SERVICE_DOMAIN, value: $(POD_NAMESPACE).svc.cluster.local}
          ports:
            - {name: otlp, containerPort: 4318}
            - {name: health, containerPort: 8404}
          # The delay lets a new proxy find every collector, even one that is restarting, before it places a client.
          readinessProbe: {httpGet: {path: /healthz, port: health}, initialDelaySeconds: 15, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
          lifecycle:
            # Goes on serving until the load balancer has stopped sending.
            preStop: {sleep: {seconds: 20}}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/haproxy, readOnly: true}
            - {name: gateway-tls, mountPath: /run/secrets/gateway-tls, readOnly: true}
            - {name: collector-tls, mountPath: /run/secrets/collector-tls, readOnly: true}
      volumes:
        - {name: config, configMap: {name: codex-proxy}}
        - {name: gateway-tls, secret: {secretName: codex-gateway-tls}}
        - name: collector-tls
          secret: {secretName: codex-collector-tls, items: [{key: tls.crt, path: tls.crt}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: codex-proxy
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: codex-proxy}
