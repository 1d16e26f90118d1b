{{- if not .Values.auth.existingSecret }}
apiVersion: v1
kind: Secret
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
type: Opaque
data:
  username: {{ .Values.auth.username | b64enc }}
  password: {{ required "auth.password is required" .Values.auth.password | b64enc }}
{{- end }}
