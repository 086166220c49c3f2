image:
  repository: sgxperf # build deploy/Dockerfile, push it to your registry, and name it here
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

port: 9817
# Without `system` and `epc`, the pod gets no capability.
sources: [calls, system, epc]
# System calls are counted for one part in this many of the time, and scaled up.
# 1 counts them all, and slows every system call on the node.
sampleSyscalls: 25
extraArgs: [] # such as --command=redis-server

# Preloaded programs mount this folder of the node, and name it in SGXPERF_METRICS_DIR.
# Keep it on a tmpfs. It is made for root: for other users, create it first with mode 1777.
metricsHostPath: /run/sgxperf

# The label that Intel's device plugin rules give an SGX node. Set it to null to use another.
nodeSelector:
  intel.feature.node.kubernetes.io/sgx: "true"
tolerations: [] # such as {key: sgx, operator: Exists, effect: NoSchedule}
affinity: {}
priorityClassName: ""

# BPF and PERFMON load and attach the probes; SYSLOG finds the driver's count of free pages.
capabilities: [BPF, PERFMON, SYSLOG]
resources:
  requests: {cpu: 10m, memory: 96Mi}
  limits: {memory: 256Mi}

discovery:
  annotations: true # prometheus.io/scrape and prometheus.io/port
  podMonitor: # for the Prometheus operator; it replaces the annotations
    enabled: false
    interval: 15s
    labels: {}

prometheusRule: # the recording and alert rules, for the Prometheus operator
  enabled: false
  labels: {}

dashboards: # a ConfigMap for Grafana's sidecar
  enabled: false
  labels: {grafana_dashboard: "1"}
