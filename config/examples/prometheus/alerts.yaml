# Scrape /metrics of every member under the job "hearsay", with one job for each cluster.
# Each member reports its own view, so a shard is in trouble only when no member sees it well.
groups:
  - name: hearsay
    rules:
      - alert: HearsayShardHasNoPrimary
        expr: max by (job, shard) (hearsay_shard_has_primary) == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.shard }} has no primary. `hearsay status` says why, and what to run."
      - alert: HearsayShardHasNoCopy
        expr: max by (job, shard) (hearsay_shard_replicas_in_sync) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.shard }} is in sync, so its newest data is on one server."
      - alert: HearsayShardCannotFailOver
        expr: max by (job, shard) (hearsay_shard_failures_tolerated) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.shard }} may not survive another failure, or is paused."
      - alert: HearsayFailoversRepeat
        expr: >-
          max by (job, shard) (sum without (cause) (
            increase(hearsay_failovers_total{cause=~"service_exited|primary_silent|stepped_down"}[30m]))) > 2.5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.shard }} keeps failing over. `hearsay events` gives each cause."
      - alert: HearsayReplicaLags
        expr: max by (job, shard, member) (hearsay_replica_lag_seconds) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.member }} is {{ $value }} s behind the primary of {{ $labels.shard }}."
      - alert: HearsayMemberFailed
        expr: min by (job) (hearsay_members{health="fail"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A member is down. If it is gone for good: `hearsay forget NAME`."
      - alert: HearsayMemberNeedsAttention
        expr: hearsay_problems > 0 or hearsay_in_touch == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is cut off or has a problem, which `hearsay status` names."
      - alert: HearsayMemberNotScraped
        expr: up{job=~"hearsay.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
