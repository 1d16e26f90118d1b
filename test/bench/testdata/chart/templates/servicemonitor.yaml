{{- if and .Values.serviceMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "webapp.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: metrics
      {{- omit .Values.serviceMonitor "enabled" | toYaml | nindent 6 }}
{{- end }}
