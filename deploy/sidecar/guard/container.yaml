apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: codex-app-server
spec:
  template:
    spec:
      initContainers:
        # This keeps the collector first.
        - name: collector
        - name: guard
          image: otelcol-codex
          # A native sidecar, so that it also guards the turns that finish while the pod ends.
          restartPolicy: Always
          args:
            - guard
            # In US dollars, for each prompt.
            - --max-cost=20
            - --app-server=ws://127.0.0.1:4500
            - --token-file=/var/run/secrets/codex/token
          env:
            # For `status` and `tree`. The guard itself asks the server.
            - {name: CODEX_HOME, value: /home/codex/.codex}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {cpu: 500m, memory: 512Mi}
          securityContext:
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Only this container has the token. Agents run in another, and see neither its files nor its process.
            - {name: app-server-token, mountPath: /var/run/secrets/codex, readOnly: true}
            - {name: codex-home, subPath: .codex, mountPath: /home/codex/.codex, readOnly: true}
            # `tree` finds the causes of its stops here.
            - {name: collector-state, mountPath: /var/lib/otelcol-codex}
      volumes:
        - name: app-server-token
          secret:
            secretName: codex-app-server-token
            items: [{key: token, path: token}]
