apiVersion: apps/v1
kind: Deployment
metadata:
  name: fluxverify-watch
  namespace: flux-system
spec:
  # Two watchers would report each change twice.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: fluxverify-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fluxverify-watch
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: fluxverify-watch
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        fsGroup: 65534
      containers:
        - name: fluxverify
          # Pin a release in an overlay.
          image: ghcr.io/fluxverify/kubectl-fluxverify:latest
          imagePullPolicy: IfNotPresent
          args:
            - watch
            - --state=/state/before.json
            - --notify
            # Flux's network policy admits the pods of its own namespace, and may not admit the API server.
            - --events-addr=http://notification-controller.$(FLUX_SYSTEM_NAMESPACE).svc/
            # That policy opens this port, and no other, to scraping.
            - --metrics-addr=:8080
          env:
            - name: FLUX_SYSTEM_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - {name: http-prom, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http-prom}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http-prom}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            # Builds run in child processes.
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        # A watcher that forgot its state would take every fault for an old one.
        - name: state
          persistentVolumeClaim: {claimName: fluxverify-watch}
