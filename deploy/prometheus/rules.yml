# Recording and alert rules for `sgxperf monitor`. The thresholds are starting points; each says
# what it stands for. After a change, run `promtool test rules rules_test.yml`.
groups:
  - name: sgxperf-recording
    interval: 15s
    rules:
      - record: instance:sgxperf_epc_used:ratio
        expr: 1 - sgxperf_epc_free_bytes / sgxperf_epc_size_bytes

      # What each program does per second, told apart by the label `activity`.
      - record: program:sgxperf_activity:rate1m
        labels: {activity: transitions}
        expr: |
          sum by (instance, command, container) (
              rate(sgxperf_calls_total[1m]) - rate(sgxperf_switchless_calls_total[1m])
            or
              rate(sgxperf_calls_total[1m])
          )
      - record: program:sgxperf_activity:rate1m
        labels: {activity: epc_evictions}
        expr: sum by (instance, command, container) (rate(sgxperf_epc_pages_evicted_total[1m]))
      - record: program:sgxperf_activity:rate1m
        labels: {activity: epc_loads}
        expr: sum by (instance, command, container) (rate(sgxperf_epc_pages_loaded_total[1m]))
      - record: program:sgxperf_activity:rate1m
        labels: {activity: lock_sleeps}
        expr: sum by (instance, command, container) (rate(sgxperf_lock_sleeps_total[1m]))

      # 1 for each program that is known to use an enclave.
      - record: program:sgxperf_uses_sgx:bool
        expr: group by (instance, command, container) (sgxperf_calls_total or sgxperf_enclaves_active)
      - record: program_syscall:sgxperf_syscalls:rate5m
        expr: |
          sum by (instance, command, container, name) (rate(sgxperf_syscalls_total[5m]))
          and on (instance, command, container) program:sgxperf_uses_sgx:bool
      - record: call_le:sgxperf_call_duration_seconds:rate5m
        expr: |
          sum by (instance, command, container, kind, name, le) (
            rate(sgxperf_call_duration_seconds_bucket[5m])
          )
      # A new exporter lacks the calls of ended processes, and the drop looks like a burst.
      - record: instance:sgxperf_restarted:bool
        expr: |
          group by (instance) (changes(process_start_time_seconds[6m]) > 0)
          and on (instance) sgxperf_source_up

      # Box plots over the last five minutes: minimum, quartiles and maximum.
      - record: program:sgxperf_activity:box5m
        labels: {quantile: "0"}
        expr: quantile_over_time(0, program:sgxperf_activity:rate1m[5m])
      - record: program:sgxperf_activity:box5m
        labels: {quantile: "0.25"}
        expr: quantile_over_time(0.25, program:sgxperf_activity:rate1m[5m])
      - record: program:sgxperf_activity:box5m
        labels: {quantile: "0.5"}
        expr: quantile_over_time(0.5, program:sgxperf_activity:rate1m[5m])
      - record: program:sgxperf_activity:box5m
        labels: {quantile: "0.75"}
        expr: quantile_over_time(0.75, program:sgxperf_activity:rate1m[5m])
      - record: program:sgxperf_activity:box5m
        labels: {quantile: "1"}
        expr: quantile_over_time(1, program:sgxperf_activity:rate1m[5m])
      - record: instance:sgxperf_epc_used:box5m
        labels: {quantile: "0"}
        expr: quantile_over_time(0, instance:sgxperf_epc_used:ratio[5m])
      - record: instance:sgxperf_epc_used:box5m
        labels: {quantile: "0.25"}
        expr: quantile_over_time(0.25, instance:sgxperf_epc_used:ratio[5m])
      - record: instance:sgxperf_epc_used:box5m
        labels: {quantile: "0.5"}
        expr: quantile_over_time(0.5, instance:sgxperf_epc_used:ratio[5m])
      - record: instance:sgxperf_epc_used:box5m
        labels: {quantile: "0.75"}
        expr: quantile_over_time(0.75, instance:sgxperf_epc_used:ratio[5m])
      - record: instance:sgxperf_epc_used:box5m
        labels: {quantile: "1"}
        expr: quantile_over_time(1, instance:sgxperf_epc_used:ratio[5m])
      # A histogram has no minimum or maximum, so these whiskers are the 1st and 99th percentile.
      - record: call:sgxperf_call_duration_seconds:box5m
        labels: {quantile: "0.01"}
        expr: histogram_quantile(0.01, call_le:sgxperf_call_duration_seconds:rate5m) >= 0
      - record: call:sgxperf_call_duration_seconds:box5m
        labels: {quantile: "0.25"}
        expr: histogram_quantile(0.25, call_le:sgxperf_call_duration_seconds:rate5m) >= 0
      - record: call:sgxperf_call_duration_seconds:box5m
        labels: {quantile: "0.5"}
        expr: histogram_quantile(0.5, call_le:sgxperf_call_duration_seconds:rate5m) >= 0
      - record: call:sgxperf_call_duration_seconds:box5m
        labels: {quantile: "0.75"}
        expr: histogram_quantile(0.75, call_le:sgxperf_call_duration_seconds:rate5m) >= 0
      - record: call:sgxperf_call_duration_seconds:box5m
        labels: {quantile: "0.99"}
        expr: histogram_quantile(0.99, call_le:sgxperf_call_duration_seconds:rate5m) >= 0

  - name: sgxperf-alerts
    interval: 15s
    rules:
      - alert: SgxEpcPressure
        expr: instance:sgxperf_epc_used:box5m{quantile="0.5"} > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The EPC of {{ $labels.instance }} is over 90% full"
          advice: Shrink the enclaves' heaps, or run fewer of them on this host.

      # Evictions alone are harmless: a large enclave causes them while it loads. At some 10 µs a
      # page, 1,000 loads a second cost 1% of a core.
      - alert: SgxEpcThrashing
        expr: |
          program:sgxperf_activity:box5m{activity="epc_loads", quantile="0.5"} > 1000
          and ignoring (activity)
          program:sgxperf_activity:box5m{activity="epc_evictions", quantile="0.5"} > 1000
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.command }} keeps loading its evicted pages back"
          advice: The working sets on this host exceed its EPC. Shrink them, or move an enclave.

      # At some 4 µs a round trip, 50,000 a second cost a fifth of a core.
      - alert: SgxTransitionStorm
        expr: program:sgxperf_activity:box5m{activity="transitions", quantile="0.5"} > 50000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.command }} makes over 50,000 transitions a second"
          advice: Record a short trace; `sgxperf analyze` says which calls to batch, merge or move.

      - alert: SgxDominatingSyscall
        expr: |
          program_syscall:sgxperf_syscalls:rate5m{name=~"clock_gettime|gettimeofday|time|futex"} > 1000
          and
          program_syscall:sgxperf_syscalls:rate5m / ignoring (name) group_left
            sum without (name) (program_syscall:sgxperf_syscalls:rate5m) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Most system calls of {{ $labels.command }} are {{ $labels.name }}"
          advice: Each leaves the enclave. Keep the time inside it, or spin before sleeping.

      - alert: SgxLockContention
        expr: program:sgxperf_activity:box5m{activity="lock_sleeps", quantile="0.5"} > 1000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The threads of {{ $labels.command }} sleep on locks over 1,000 times a second"
          advice: A sleep and its wake-up are two ocalls. Spin first, or share less.

      - alert: SgxThreadSlotsExhausted
        expr: |
          sum by (instance, command, container, enclave) (
            increase(sgxperf_call_failures_total{status="SGX_ERROR_OUT_OF_TCS"}[5m])
          ) > 0
          unless on (instance) instance:sgxperf_restarted:bool
        labels: {severity: critical}
        annotations:
          summary: "Ecalls of {{ $labels.command }} find no free thread slot"
          advice: Raise TCSNum in the enclave's configuration, or call it from fewer threads.

      - alert: SgxMonitorSourceLost
        expr: |
          max by (instance, source, reason) (sgxperf_source_up) == 0
          and on (instance, source) max_over_time(sgxperf_source_up[1d]) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} is no longer measured: {{ $labels.reason }}"
          advice: The alerts that depend on it cannot fire.
