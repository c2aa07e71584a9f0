# Prometheus alert rules for Nightshift. docs/monitoring.md says what to do for each.
#
# Give the daemons of one catalog one job, with "nightshift" in its name. Each of
# them reports that catalog's ledger and lag, so those are taken by max, not sum.
groups:
  - name: nightshift
    rules:
      - alert: NightshiftDown
        expr: up{job=~".*nightshift.*"} == 0 or absent(up{job=~".*nightshift.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "Nightshift" }} cannot be scraped.'

      - alert: NightshiftServerUnreachable
        expr: nightshift_server_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.server }}."

      # The figure comes from the ledger, so a loss counts even if the daemon
      # that found it was never scraped.
      - alert: NightshiftOffsetsLost
        expr: max by (job) (last_over_time(nightshift_kafka_lost_messages[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka's retention deleted {{ $value }} announcements before they were read.

      - alert: NightshiftIntakeBehind
        expr: max by (job) (nightshift_kafka_lag_messages{lane="live"}) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of tonight's announcements are not yet in the ledger."

      - alert: NightshiftTilesLate
        expr: max by (job) (nightshift_oldest_tile_age_seconds{lane="live"}) > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The oldest of tonight's tiles has waited {{ $value | humanizeDuration }}.

      - alert: NightshiftStalled
        expr: |
          sum by (job) (max by (job, lane, state) (nightshift_ledger_rows{state=~"queued|running"})) > 0
          unless sum by (job) (increase(nightshift_scored_total[10m])) > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} tiles are in the queue, and none is being scored."

      - alert: NightshiftWorkPaused
        expr: sum by (job, cause) (increase(nightshift_delays_total{cause=~"outage|model"}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'Tiles are put off, since {{ if eq $labels.cause "model" }}the champion cannot be loaded{{ else }}a file store is down{{ end }}.'

      - alert: NightshiftTilesFailing
        expr: |
          sum by (job, cause) (increase(nightshift_failures_total{cause!~"retention|crashes|internal"}[1h]))
          > on (job) group_left 0.05 * sum by (job) (increase(nightshift_scored_total[1h]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one tile fails for each 20 that are scored, with the cause {{ $labels.cause }}.

      # A daemon that a tile has killed may park it before its first scrape,
      # which increase() cannot see.
      - alert: NightshiftTileCrashed
        expr: |
          sum by (job, cause) (
            increase(nightshift_failures_total{cause=~"crashes|internal"}[1h]) > 0
            or (nightshift_failures_total{cause=~"crashes|internal"} > 0 unless nightshift_failures_total offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: A tile was parked with the cause {{ $labels.cause }}.

      - alert: NightshiftDrift
        expr: max by (job, survey, quantity) (last_over_time(nightshift_drift_signal[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.quantity }} of {{ $labels.survey }} has moved by {{ printf "%.1f" $value }} times what is tolerated.'

      - alert: NightshiftRetrainingFailed
        expr: max by (job, kind, scope) (nightshift_retraining_failed) > 0
        labels: {severity: warning}
        annotations:
          summary: The latest retraining of {{ $labels.kind }} for {{ $labels.scope }} failed.

      - alert: NightshiftLabelsHeld
        expr: max by (job) (nightshift_held_label_batches) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} batches of labels wait for an operator."

      - alert: NightshiftLookupFailing
        expr: max by (job, lookup) (nightshift_lookup_up) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The query behind the {{ $labels.lookup }} metrics fails, so their alerts cannot fire.
