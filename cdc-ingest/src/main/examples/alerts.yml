# Prometheus alert rules for icewake. They take its scrape job to be named icewake.
# docs/monitoring.md describes the metrics.
groups:
  - name: icewake
    rules:
      - alert: IcewakeDown
        expr: up{job="icewake"} == 0 or icewake_health{status="stopped"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nothing is mirroring on {{ $labels.instance }}, so the source's log is growing.
          description: Start `icewake run`. If it has exited, its last lines name the cause and the fix.
      - alert: IcewakeOutage
        expr: icewake_health{status=~"retrying|starting"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is waiting for its source, catalog or store."
          description: /health names the outage. icewake exits once it has lasted retry.give-up-after.
      - alert: IcewakeStalled
        expr: icewake_step_age_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has been at one step for {{ $value | humanizeDuration }}."
          description: If /health says stuck, restart it. Otherwise it is working, as on a huge table's index.
      - alert: IcewakeTableSuspended
        expr: icewake_table_suspended == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.table }} no longer follows the source."
          description: "`icewake status` names the cause and the fix."
      - alert: IcewakeTableAwaitsAccess
        expr: icewake_table_awaiting_access == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is included, but icewake may not read it or it is not published."
          description: Have an administrator run the script from `icewake check --sql`, or exclude the table.
      - alert: IcewakeHeldBack
        expr: icewake_table_held_back_columns > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has {{ $value }} columns that stay out of the lake until they are approved."
          description: "`icewake status` names them, and prints the YAML that approves them."

      - alert: IcewakeLagging
        expr: max by (pipeline) (icewake_table_lag_seconds > 300)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind its source."
          description: Look at the commit time. If that is short, the source writes faster than one process can follow.
      - alert: IcewakeSlowCommits
        expr: rate(icewake_table_commit_seconds_sum[15m]) / rate(icewake_table_commit_seconds_count[15m]) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A commit of {{ $labels.table }} takes {{ $value | humanizeDuration }}.
          description: Check the catalog and the store, and whether index.memory holds the table's keys.
      - alert: IcewakeRetainedLog
        expr: icewake_retained_log_bytes > 10 * 1024 ^ 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The source keeps {{ $value | humanize1024 }}B of log for {{ $labels.pipeline }}.
          description: Look for lag, or for a long open transaction at the source. Set this limit well below the source's own cap.
      - alert: IcewakeRejectedValues
        expr: increase(icewake_table_rejected_values_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has values that Iceberg cannot hold, and they are null."
          description: The originals are in icewake.rejected_values. Correct them at the source.
      - alert: IcewakeRowsRepaired
        expr: time() - icewake_table_repaired_timestamp_seconds < 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: The audit has repaired rows of {{ $labels.table }} that differed from the source.
          description: Find what writes to the source past its log. If nothing does, report a bug.
      - alert: IcewakeAuditOverdue
        expr: icewake_table_audit_overdue == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is not being compared with its source."
          description: "`icewake status` says why. `icewake verify` compares it at once."
      - alert: IcewakeEqualityDeletes
        expr: increase(icewake_table_deletes_total{kind="equality"}[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.table }} gets equality deletes, which slow some readers and stop others."
          description: Raise index.memory, or set index.deletes to position.
      - alert: IcewakeConsumerBehind
        expr: icewake_consumer_lag_seconds > 36 * 3600 or icewake_consumer_broken == 1
        labels: {severity: warning}
        annotations:
          summary: The consumer {{ $labels.consumer }} of {{ $labels.table }} is far behind, or cannot go on.
          description: icewake status has the fix. Set this limit below maintenance.keep-for-consumers.
