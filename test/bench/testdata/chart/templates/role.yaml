{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
rules: {{- toYaml .Values.rbac.rules | nindent 2 }}
{{- end }}
