{{- if .Values.discovery.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "sgxperf.metadata" (list . .Values.discovery.podMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "sgxperf.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.discovery.podMonitor.interval }}
      relabelings:
        # The label `container` names the monitored container, not the exporter's own.
        - {action: labeldrop, regex: container}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
