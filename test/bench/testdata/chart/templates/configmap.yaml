apiVersion: v1
kind: ConfigMap
metadata: {{- include "webapp.metadata" (list .) | nindent 2 }}
data:
  config.yaml: | {{- tpl (toYaml .Values.config) . | nindent 4 }}
