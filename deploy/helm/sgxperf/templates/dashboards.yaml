{{- if .Values.dashboards.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "sgxperf.metadata" (list . .Values.dashboards.labels) }}
data: {{- (.Files.Glob "files/dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
