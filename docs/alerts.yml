# Prometheus alert rules for snowflake-edge. They expect a scrape job named snowflake-edge.
groups:
  - name: snowflake-edge
    rules:
      - alert: SnowflakeScrapeFailing
        expr: up{job="snowflake-edge"} == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} gives no metrics, and may give no ids. Its reply to /metrics names the cause."

      - alert: SnowflakeDatacenterUnreachable
        expr: |
          avg by (job, instance, datacenter) (snowflake_pair_reachable) <= 0.5
          and count by (job, instance, datacenter) (snowflake_pair_reachable == 0) > 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Half or more of the pairs of datacenter {{ $labels.datacenter }} do not answer."

      - alert: SnowflakePairUnreachable
        expr: snowflake_pair_reachable == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pair {{ $labels.datacenter }}/{{ $labels.worker }} does not answer. Callers who name it get no ids."

      - alert: SnowflakePairFarAhead
        expr: snowflake_pair_far_ahead == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Pair {{ $labels.datacenter }}/{{ $labels.worker }} dates its ids over a minute ahead."

      - alert: SnowflakeClockRollbacks
        expr: increase(snowflake_rollbacks_total[1h]) > 3
        labels:
          severity: info
        annotations:
          summary: "The clock of pair {{ $labels.datacenter }}/{{ $labels.worker }} keeps going back."

      - alert: SnowflakeLeasesRefused
        expr: sum by (job, instance, datacenter) (increase(snowflake_refused_leases_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Pairs of datacenter {{ $labels.datacenter }} keep refusing leases for lack of room."

      # Callers without a key are refused once half of the room is gone, so these three fire just before
      # that. They leave out pairs that have never given such a lease, whose room is of no use.
      - alert: SnowflakeBurstRoomLow
        expr: |
          avg by (job, instance, datacenter) (
            min_over_time(snowflake_burst_room_ratio[5m]) and snowflake_leases_total > 0
          ) < 0.6
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Datacenter {{ $labels.datacenter }} has {{ $value | humanizePercentage }} of its burst leases left."

      - alert: SnowflakeDayRoomLow
        expr: avg by (job, instance, datacenter) (snowflake_day_room_ratio and snowflake_day_leases_total > 0) < 0.6
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Datacenter {{ $labels.datacenter }} has {{ $value | humanizePercentage }} of today's day leases left."

      - alert: SnowflakeDayLeasesThinning
        expr: |
          avg by (job, instance, datacenter) (
            snowflake_full_rate_day_places_free / snowflake_full_rate_day_places and snowflake_day_leases_total > 0
          ) < 0.6
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Datacenter {{ $labels.datacenter }} has {{ $value | humanizePercentage }} of today's full-rate day leases left."
