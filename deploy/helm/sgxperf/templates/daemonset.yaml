{{- $usesKernel := or (has "system" .Values.sources) (has "epc" .Values.sources) -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "sgxperf.metadata" (list . dict) }}
spec:
  selector:
    matchLabels: {{- include "sgxperf.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sgxperf.selector" . | nindent 8 }}
      {{- if and .Values.discovery.annotations (not .Values.discovery.podMonitor.enabled) }}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.port | quote }}
      {{- end }}
    spec:
      hostPID: true # to tell which container a process is in, and when it has ended
      automountServiceAccountToken: false
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      containers:
        - name: sgxperf
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - monitor
            - --listen=[$(POD_IP)]:{{ .Values.port }}
            - --metrics-dir=/metrics
            - --sources={{ join "," .Values.sources }}
            - --sample-syscalls={{ .Values.sampleSyscalls }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          readinessProbe:
            tcpSocket: {port: metrics}
          resources: {{ toJson .Values.resources }}
          securityContext:
            # Kubernetes gives capabilities to root only.
            runAsUser: {{ ternary 0 65534 $usesKernel }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: {{ toJson (ternary .Values.capabilities list $usesKernel) }}
          volumeMounts:
            - {name: metrics, mountPath: /metrics, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
      volumes:
        - name: metrics
          hostPath: {path: {{ .Values.metricsHostPath | quote }}, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
