# Prometheus rules. Add this file to `rule_files`.
groups:
  - name: spillway
    rules:
      - alert: SpillwayBreakerTripped
        expr: increase(spillway_trips_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A client is replaying failed requests on the route {{ $labels.route }}.
      - alert: SpillwayKeyRefused
        expr: increase(spillway_attempts_total{reason=~"auth|billing"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} answers with {{ $labels.reason }}. Fix the account, then run spillway reset."
      - alert: SpillwayTargetDown
        expr: avg_over_time(spillway_target_available[15m]) < 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has been passed over for most of the last half hour."
      - alert: SpillwayRouteFailing
        expr: |
          sum without (outcome) (rate(spillway_requests_total{outcome=~"failed|tripped"}[5m]))
            / sum without (outcome) (rate(spillway_requests_total[5m])) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Most requests on the route {{ $labels.route }} fail.
      - alert: SpillwayMemoryNearlyFull
        expr: spillway_held_bytes / spillway_held_limit_bytes > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests may be waiting for memory. Raise limits.memory.
      - alert: SpillwayHistoryNotWritten
        expr: increase(spillway_unrecorded_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Requests are not being recorded. Run spillway status for the cause.
      - alert: SpillwayAlone
        expr: spillway_cluster_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: This instance cannot reach its cluster's store.
