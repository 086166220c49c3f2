# promtool test rules rules_test.yml
# In each case one series fires for 15 minutes and then recovers, beside near misses that never fire.
rule_files: [rules.yml]
evaluation_interval: 15s
group_eval_order: [sgxperf-recording, sgxperf-alerts]

tests:
  - name: EPC pressure
    interval: 15s
    input_series:
      - series: sgxperf_epc_size_bytes{instance="a"}
        values: 1000x120
      - series: sgxperf_epc_free_bytes{instance="a"}
        values: 90x60 500x60
      - series: sgxperf_epc_size_bytes{instance="b"}
        values: 1000x120
      - series: sgxperf_epc_free_bytes{instance="b"}
        values: 110x120
    alert_rule_test:
      - alertname: SgxEpcPressure
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, quantile: "0.5", severity: warning}
            exp_annotations:
              summary: "The EPC of a is over 90% full"
              advice: Shrink the enclaves' heaps, or run fewer of them on this host.
      - {alertname: SgxEpcPressure, eval_time: 25m, exp_alerts: []}

  - name: thrashing
    interval: 15s
    input_series:
      - series: sgxperf_epc_pages_loaded_total{instance="a", command="db"}
        values: 0+16500x60 990000x60
      - series: sgxperf_epc_pages_evicted_total{instance="a", command="db"}
        values: 0+16500x60 990000x60
      - series: sgxperf_epc_pages_loaded_total{instance="a", command="loading"}
        values: 0+13500x60 810000x60
      - series: sgxperf_epc_pages_evicted_total{instance="a", command="loading"}
        values: 0+135000x60 8100000x60
      - series: sgxperf_epc_pages_loaded_total{instance="a", command="waking"}
        values: 0+135000x60 8100000x60
      - series: sgxperf_epc_pages_evicted_total{instance="a", command="waking"}
        values: 0+13500x60 810000x60
    alert_rule_test:
      - alertname: SgxEpcThrashing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, activity: epc_loads, quantile: "0.5", severity: critical}
            exp_annotations:
              summary: "db keeps loading its evicted pages back"
              advice: The working sets on this host exceed its EPC. Shrink them, or move an enclave.
      - {alertname: SgxEpcThrashing, eval_time: 25m, exp_alerts: []}

  - name: transition storm
    interval: 15s
    input_series:
      - series: sgxperf_calls_total{instance="a", command="db", kind="ecall"}
        values: 0+390000x60 23400000x60
      - series: sgxperf_calls_total{instance="a", command="db", kind="ocall"}
        values: 0+390000x60 23400000x60
      - series: sgxperf_calls_total{instance="a", command="calm"}
        values: 0+735000x60 44100000x60
      - series: sgxperf_calls_total{instance="a", command="switchless"}
        values: 0+1350000x60 81000000x60
      - series: sgxperf_switchless_calls_total{instance="a", command="switchless"}
        values: 0+1200000x60 72000000x60
    alert_rule_test:
      - alertname: SgxTransitionStorm
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, activity: transitions, quantile: "0.5", severity: warning}
            exp_annotations:
              summary: "db makes over 50,000 transitions a second"
              advice: Record a short trace; `sgxperf analyze` says which calls to batch, merge or move.
      - {alertname: SgxTransitionStorm, eval_time: 25m, exp_alerts: []}

  - name: dominating clock_gettime
    interval: 15s
    input_series:
      - series: sgxperf_enclaves_active{instance="a", command="db"}
        values: 1x120
      - series: sgxperf_syscalls_total{instance="a", command="db", name="clock_gettime"}
        values: 0+33000x60 1980000x60
      - series: sgxperf_syscalls_total{instance="a", command="db", name="read"}
        values: 0+30000x60 1800000x60
      - series: sgxperf_enclaves_active{instance="a", command="mixed"}
        values: 1x120
      - series: sgxperf_syscalls_total{instance="a", command="mixed", name="clock_gettime"}
        values: 0+30000x60 1800000x60
      - series: sgxperf_syscalls_total{instance="a", command="mixed", name="read"}
        values: 0+33000x60 1980000x60
      - series: sgxperf_enclaves_active{instance="a", command="idle"}
        values: 1x120
      - series: sgxperf_syscalls_total{instance="a", command="idle", name="clock_gettime"}
        values: 0+13500x60 810000x60
    alert_rule_test:
      - alertname: SgxDominatingSyscall
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, name: clock_gettime, severity: warning}
            exp_annotations:
              summary: "Most system calls of db are clock_gettime"
              advice: Each leaves the enclave. Keep the time inside it, or spin before sleeping.
      - {alertname: SgxDominatingSyscall, eval_time: 25m, exp_alerts: []}

  - name: dominating futex
    interval: 15s
    input_series:
      - series: sgxperf_enclaves_active{instance="a", command="db"}
        values: 1x120
      - series: sgxperf_syscalls_total{instance="a", command="db", name="futex"}
        values: 0+33000x60 1980000x60
      - series: sgxperf_syscalls_total{instance="a", command="db", name="read"}
        values: 0+30000x60 1800000x60
      - series: sgxperf_syscalls_total{instance="a", command="no_enclave", name="futex"}
        values: 0+135000x60 8100000x60
    alert_rule_test:
      - alertname: SgxDominatingSyscall
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, name: futex, severity: warning}
            exp_annotations:
              summary: "Most system calls of db are futex"
              advice: Each leaves the enclave. Keep the time inside it, or spin before sleeping.
      - {alertname: SgxDominatingSyscall, eval_time: 25m, exp_alerts: []}

  - name: lock contention
    interval: 15s
    input_series:
      - series: sgxperf_lock_sleeps_total{instance="a", command="db"}
        values: 0+16500x60 990000x60
      - series: sgxperf_lock_sleeps_total{instance="a", command="calm"}
        values: 0+13500x60 810000x60
    alert_rule_test:
      - alertname: SgxLockContention
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, activity: lock_sleeps, quantile: "0.5", severity: warning}
            exp_annotations:
              summary: "The threads of db sleep on locks over 1,000 times a second"
              advice: A sleep and its wake-up are two ocalls. Spin first, or share less.
      - {alertname: SgxLockContention, eval_time: 25m, exp_alerts: []}

  - name: thread slots
    interval: 15s
    input_series:
      - series: sgxperf_call_failures_total{instance="a", command="db", status="SGX_ERROR_OUT_OF_TCS"}
        values: 0+15x60 900x60
      - series: sgxperf_call_failures_total{instance="a", command="other", status="SGX_ERROR_ENCLAVE_LOST"}
        values: 0+15x60 900x60
      - series: sgxperf_call_failures_total{instance="b", command="restarted", status="SGX_ERROR_OUT_OF_TCS"}
        values: 9x30 4x90
      - series: process_start_time_seconds{instance="b"}
        values: 100x30 550x90
      - series: sgxperf_source_up{instance="b"}
        values: 1x120
    alert_rule_test:
      - alertname: SgxThreadSlotsExhausted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, command: db, severity: critical}
            exp_annotations:
              summary: "Ecalls of db find no free thread slot"
              advice: Raise TCSNum in the enclave's configuration, or call it from fewer threads.
      - {alertname: SgxThreadSlotsExhausted, eval_time: 25m, exp_alerts: []}

  - name: a lost source
    interval: 15s
    input_series:
      - series: sgxperf_source_up{instance="a", source="epc"}
        values: 1x4 stale _x55 1x60
      - series: sgxperf_source_up{instance="a", source="epc", reason="no BTF"}
        values: _x5 0x55 stale
      - series: sgxperf_source_up{instance="a", source="llc_misses", reason="never there"}
        values: 0x120
    alert_rule_test:
      - alertname: SgxMonitorSourceLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: a, source: epc, reason: no BTF, severity: warning}
            exp_annotations:
              summary: "epc is no longer measured: no BTF"
              advice: The alerts that depend on it cannot fire.
      - {alertname: SgxMonitorSourceLost, eval_time: 25m, exp_alerts: []}

  - name: box plots
    interval: 15s
    input_series:
      - series: sgxperf_epc_size_bytes{instance="a"}
        values: 64x20
      - series: sgxperf_epc_free_bytes{instance="a"}
        values: 64-1x16 stale
      - series: sgxperf_call_duration_seconds_bucket{name="get", le="1"}
        values: 0+15x20
      - series: sgxperf_call_duration_seconds_bucket{name="get", le="2"}
        values: 0+30x20
      - series: sgxperf_call_duration_seconds_bucket{name="get", le="+Inf"}
        values: 0+30x20
    promql_expr_test:
      - expr: instance:sgxperf_epc_used:box5m * 64
        eval_time: 4m
        exp_samples:
          - {labels: '{instance="a", quantile="0"}', value: 0}
          - {labels: '{instance="a", quantile="0.25"}', value: 4}
          - {labels: '{instance="a", quantile="0.5"}', value: 8}
          - {labels: '{instance="a", quantile="0.75"}', value: 12}
          - {labels: '{instance="a", quantile="1"}', value: 16}
      - expr: round(call:sgxperf_call_duration_seconds:box5m * 100)
        eval_time: 5m
        exp_samples:
          - {labels: '{name="get", quantile="0.01"}', value: 2}
          - {labels: '{name="get", quantile="0.25"}', value: 50}
          - {labels: '{name="get", quantile="0.5"}', value: 100}
          - {labels: '{name="get", quantile="0.75"}', value: 150}
          - {labels: '{name="get", quantile="0.99"}', value: 198}
