{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "webapp.fullname" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "webapp.serviceAccountName" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}
