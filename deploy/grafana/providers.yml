apiVersion: 1
providers:
  - {name: sgxperf, type: file, options: {path: /etc/grafana/dashboards}}
