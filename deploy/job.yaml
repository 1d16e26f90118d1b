apiVersion: batch/v1
kind: Job
metadata:
  name: fluxverify
  namespace: flux-system
spec:
  # The plugin does its own waiting and retrying, so its first verdict is the Job's.
  backoffLimit: 0
  # For a pod that never starts. Keep it above --timeout.
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        app.kubernetes.io/name: fluxverify
    spec:
      serviceAccountName: fluxverify
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: fluxverify
          # Pin a release in an overlay.
          image: ghcr.io/fluxverify/kubectl-fluxverify:latest
          imagePullPolicy: IfNotPresent
          args: [--timeout=5m]
          env:
            - name: FLUX_SYSTEM_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          # Puts the end of a failing report into the pod's status.
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
