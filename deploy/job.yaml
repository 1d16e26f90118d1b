# A Job cannot be run or changed once it exists, so this holds the template for one:
#   kubectl -n flux-system create job NAME --from cronjob/fluxverify-job
apiVersion: batch/v1
kind: CronJob
metadata:
  name: fluxverify-job
  namespace: flux-system
spec:
  # Resume it in an overlay to verify on the schedule as well.
  suspend: true
  schedule: "@hourly"
  concurrencyPolicy: Forbid
  jobTemplate:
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
          serviceAccountName: fluxverify-job
          restartPolicy: Never
          nodeSelector:
            kubernetes.io/os: linux
          containers:
            - name: fluxverify
              # Pin a release in an overlay.
              image: ghcr.io/fluxverify/kubectl-fluxverify:latest
              imagePullPolicy: IfNotPresent
              # The roles also allow --managed, which judges all that Flux manages.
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
