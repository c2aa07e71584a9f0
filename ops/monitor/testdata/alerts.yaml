# Unit tests of the alert rules, for promtool test rules.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: a healthy night, with a restart, a short outage, a backfill and one bad tile
    interval: 1m
    input_series:
      - {series: 'up{job="nightshift", instance="a"}', values: 1x10 0x2 1x120}
      - {series: 'up{job="node", instance="a"}', values: 0x120}
      - {series: 'nightshift_server_up{job="nightshift", instance="a", server="kafka"}', values: 1x20 0x3 1x120}
      - {series: 'nightshift_kafka_lost_messages{job="nightshift", instance="a"}', values: 0x120}
      - {series: 'nightshift_kafka_lag_messages{job="nightshift", instance="a", lane="live"}', values: 3x24 500x3 3x120}
      - {series: 'nightshift_kafka_lag_messages{job="nightshift", instance="a", lane="backfill"}', values: 1000000x120}
      - {series: 'nightshift_oldest_tile_age_seconds{job="nightshift", instance="a", lane="live"}', values: 2x120}
      - {series: 'nightshift_oldest_tile_age_seconds{job="nightshift", instance="a", lane="backfill"}', values: 0+60x120}
      - {series: 'nightshift_ledger_rows{job="nightshift", instance="a", lane="backfill", state="queued"}', values: 9000x120}
      - {series: 'nightshift_scored_total{job="nightshift", instance="a", kind="tile"}', values: 0+10x10 _x3 0+10x120}
      - {series: 'nightshift_delays_total{job="nightshift", instance="a", cause="outage"}', values: 0x40 10+10x2 30x120}
      - {series: 'nightshift_failures_total{job="nightshift", instance="a", cause="input"}', values: 0x30 1x120}
      - {series: 'nightshift_failures_total{job="nightshift", instance="a", cause="crashes"}', values: 0x120}
      - {series: 'nightshift_drift_signal{job="nightshift", instance="a", survey="sdss", quantity="g-r"}', values: 0.9x120}
      - {series: 'nightshift_retraining_failed{job="nightshift", instance="a", kind="photoz", scope="sdss"}', values: 0x120}
      - {series: 'nightshift_held_label_batches{job="nightshift", instance="a"}', values: 0x120}
      - {series: 'nightshift_lookup_up{job="nightshift", instance="a", lookup="drift"}', values: 1x50 0 1x120}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: nothing is scraped
    interval: 1m
    alert_rule_test:
      - alertname: NightshiftDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Nightshift cannot be scraped.}

  - name: one daemon is dead, and another has lost Postgres
    interval: 1m
    input_series:
      - {series: 'up{job="sky/nightshift", instance="a"}', values: 0x10}
      - {series: 'up{job="sky/nightshift", instance="b"}', values: 1x10}
      - {series: 'nightshift_server_up{job="sky/nightshift", instance="b", server="postgres"}', values: 0x10}
    alert_rule_test:
      - alertname: NightshiftDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: sky/nightshift, instance: a}
            exp_annotations: {summary: a cannot be scraped.}
      - alertname: NightshiftServerUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: sky/nightshift, instance: b, server: postgres}
            exp_annotations: {summary: b cannot reach postgres.}

  - name: a loss shows at the first scrape, once for two daemons, and outlasts their restart
    interval: 1m
    input_series:
      - {series: 'nightshift_kafka_lost_messages{job="nightshift", instance="a"}', values: 42 42 stale}
      - {series: 'nightshift_kafka_lost_messages{job="nightshift", instance="b"}', values: 42 42 stale}
    alert_rule_test:
      - alertname: NightshiftOffsetsLost
        eval_time: 0m
        exp_alerts: &lost
          - exp_labels: {severity: critical, job: nightshift}
            exp_annotations: {summary: Kafka's retention deleted 42 announcements before they were read.}
      - {alertname: NightshiftOffsetsLost, eval_time: 10m, exp_alerts: *lost}

  - name: work stops
    interval: 1m
    input_series:
      - {series: 'nightshift_kafka_lag_messages{job="nightshift", instance="a", lane="live"}', values: 500x40}
      - {series: 'nightshift_oldest_tile_age_seconds{job="nightshift", instance="a", lane="live"}', values: 0+60x40}
      - {series: 'nightshift_ledger_rows{job="nightshift", instance="a", lane="live", state="queued"}', values: 7x40}
      - {series: 'nightshift_ledger_rows{job="nightshift", instance="b", lane="live", state="queued"}', values: 7x40}
      - {series: 'nightshift_ledger_rows{job="nightshift", instance="b", lane="live", state="failed"}', values: 3x40}
      - {series: 'nightshift_scored_total{job="nightshift", instance="a", kind="tile"}', values: 0+10x5 50x40}
      - {series: 'nightshift_delays_total{job="nightshift", instance="a", cause="outage"}', values: 0+12x40}
      - {series: 'nightshift_delays_total{job="nightshift", instance="b", cause="model"}', values: 0+12x40}
      - {series: 'nightshift_delays_total{job="nightshift", instance="b", cause="download"}', values: 0+12x40}
    alert_rule_test:
      - alertname: NightshiftIntakeBehind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift}
            exp_annotations: {summary: 500 of tonight's announcements are not yet in the ledger.}
      - alertname: NightshiftTilesLate
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift}
            exp_annotations: {summary: The oldest of tonight's tiles has waited 22m 0s.}
      - alertname: NightshiftStalled
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, job: nightshift}
            exp_annotations: {summary: "7 tiles are in the queue, and none is being scored."}
      - alertname: NightshiftWorkPaused
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, job: nightshift, cause: outage}
            exp_annotations: {summary: "Tiles are put off, since a file store is down."}
          - exp_labels: {severity: critical, job: nightshift, cause: model}
            exp_annotations: {summary: "Tiles are put off, since the champion cannot be loaded."}

  - name: tiles fail, and one was parked before the first scrape
    interval: 1m
    input_series:
      - {series: 'nightshift_scored_total{job="nightshift", instance="a", kind="tile"}', values: 0+10x120}
      - {series: 'nightshift_failures_total{job="nightshift", instance="a", cause="fetch"}', values: 0+1x120}
      - {series: 'nightshift_failures_total{job="nightshift", instance="a", cause="crashes"}', values: 1x120}
      - {series: 'nightshift_failures_total{job="nightshift", instance="a", cause="internal"}', values: 0x90 1x30}
    alert_rule_test:
      - alertname: NightshiftTilesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, cause: fetch}
            exp_annotations: {summary: "More than one tile fails for each 20 that are scored, with the cause fetch."}
      - alertname: NightshiftTileCrashed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, cause: crashes}
            exp_annotations: {summary: A tile was parked with the cause crashes.}
      - alertname: NightshiftTileCrashed
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, cause: internal}
            exp_annotations: {summary: A tile was parked with the cause internal.}

  - name: the models need an operator, and one scrape misses the drift
    interval: 1m
    input_series:
      - {series: 'nightshift_drift_signal{job="nightshift", instance="a", survey="sdss", quantity="g-r"}', values: 2x8 stale 2x10}
      - {series: 'nightshift_retraining_failed{job="nightshift", instance="a", kind="photoz", scope="sdss"}', values: 1x20}
      - {series: 'nightshift_held_label_batches{job="nightshift", instance="a"}', values: 2x20}
      - {series: 'nightshift_lookup_up{job="nightshift", instance="a", lookup="ledger"}', values: 0x20}
    alert_rule_test:
      - alertname: NightshiftDrift
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, survey: sdss, quantity: g-r}
            exp_annotations: {summary: g-r of sdss has moved by 2.0 times what is tolerated.}
      - alertname: NightshiftRetrainingFailed
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, kind: photoz, scope: sdss}
            exp_annotations: {summary: The latest retraining of photoz for sdss failed.}
      - alertname: NightshiftLabelsHeld
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: info, job: nightshift}
            exp_annotations: {summary: 2 batches of labels wait for an operator.}
      - alertname: NightshiftLookupFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: nightshift, lookup: ledger}
            exp_annotations: {summary: "The query behind the ledger metrics fails, so their alerts cannot fire."}
