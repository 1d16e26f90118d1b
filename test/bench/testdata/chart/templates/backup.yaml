{{- if .Values.backup.enabled }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
spec:
  schedule: {{ .Values.backup.schedule | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: backup
              image: {{ include "webapp.image" . }}
              args: [backup, --keep={{ .Values.backup.keep }}]
              resources: {{- toYaml .Values.backup.resources | nindent 16 }}
              volumeMounts:
                - name: data
                  mountPath: {{ .Values.persistence.mountPath }}
          volumes:
            - {{- include "webapp.dataVolume" . | nindent 14 }}
{{- end }}
