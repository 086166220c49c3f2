{{- define "sgxperf.name" -}}
{{ ternary .Release.Name (printf "%s-sgxperf" .Release.Name) (contains "sgxperf" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "sgxperf.selector" -}}
app.kubernetes.io/name: sgxperf
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context, and further labels. */}}
{{- define "sgxperf.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "sgxperf.name" $root }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "sgxperf.selector" $root | nindent 4 }}
    app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
    {{- with last . }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
