{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "webapp.selectorLabels" . | nindent 6 }}
  ingress:
    - ports:
        {{- range .Values.ports }}
        - port: {{ . }}
        {{- end }}
      {{- with .Values.networkPolicy.from }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
