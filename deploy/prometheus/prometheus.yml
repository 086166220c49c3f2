# For one host, as compose.yaml sets it up.
global:
  scrape_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: sgxperf
    static_configs: [{targets: ["127.0.0.1:9817"]}]
  - job_name: node
    static_configs: [{targets: ["127.0.0.1:9100"]}]
  - job_name: cadvisor
    static_configs: [{targets: ["127.0.0.1:8080"]}]
