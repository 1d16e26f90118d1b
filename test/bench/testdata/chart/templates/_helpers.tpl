{{- define "webapp.name" -}}
{{- default .Chart.Name .Values.nameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "webapp.fullname" -}}
{{- default .Release.Name .Values.fullnameOverride | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "webapp.host" -}}
{{- printf "%s.%s.svc.%s" (include "webapp.fullname" .) .Release.Namespace .Values.clusterDomain }}
{{- end }}

{{- define "webapp.selectorLabels" -}}
app.kubernetes.io/name: {{ include "webapp.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "webapp.labels" -}}
{{ include "webapp.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 }}
{{- with .Values.commonLabels }}
{{ tpl (toYaml .) $ }}
{{- end }}
{{- end }}

{{/* Takes a list of the root context and, optionally, annotations. */}}
{{- define "webapp.metadata" -}}
{{- $root := first . -}}
name: {{ include "webapp.fullname" $root }}
namespace: {{ $root.Release.Namespace }}
labels: {{- include "webapp.labels" $root | nindent 2 }}
{{- with merge (dict) (first (rest .) | default dict) $root.Values.commonAnnotations }}
annotations: {{- tpl (toYaml .) $root | nindent 2 }}
{{- end }}
{{- end }}

{{- define "webapp.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (ternary (include "webapp.fullname" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- define "webapp.image" -}}
{{- $image := .Values.image }}
{{- $registry := required "image.registry is required" (.Values.global.imageRegistry | default $image.registry) }}
{{- if $image.digest }}
{{- printf "%s/%s@%s" $registry $image.repository $image.digest }}
{{- else }}
{{- printf "%s/%s:%s" $registry $image.repository ($image.tag | default .Chart.AppVersion) }}
{{- end }}
{{- end }}

{{- define "webapp.dataVolume" -}}
name: data
{{- if .Values.persistence.enabled }}
persistentVolumeClaim:
  claimName: {{ .Values.persistence.existingClaim | default (include "webapp.fullname" .) }}
{{- else }}
emptyDir: {}
{{- end }}
{{- end }}
