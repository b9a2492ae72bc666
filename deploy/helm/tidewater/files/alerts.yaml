# Prometheus rules for Tidewater. docs/monitoring.md says what to do about each alert.
# The replicas of one installation are told apart from another's by the labels cluster and namespace; both are optional.
groups:
  - name: tidewater-coordinators
    rules:
      - alert: TidewaterAbsent
        expr: absent(tidewater_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Tidewater coordinator can be scraped.
          description: Either none is running, and nothing is scaled, or Prometheus cannot reach them.
          runbook: docs/monitoring.md#tidewaterabsent
      - alert: TidewaterNoLeader
        expr: sum by (cluster, namespace) (tidewater_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Tidewater coordinator is the leader.
          description: Nothing is scaled until one holds the Lease.
          runbook: docs/monitoring.md#tidewaternoleader
      - alert: TidewaterSeveralLeaders
        expr: sum by (cluster, namespace) (tidewater_leader) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than one Tidewater coordinator claims to be the leader.
          description: "{{ $value }} replicas say that they hold the Lease."
          runbook: docs/monitoring.md#tidewaterseveralleaders
      - alert: TidewaterTicksStalled
        expr: rate(tidewater_ticks_total[3m]) < 0.5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A Tidewater coordinator has stopped deciding.
          description: "{{ $labels.instance }} makes fewer than half of its ticks."
          runbook: docs/monitoring.md#tidewaterticksstalled
      - alert: TidewaterTicksSlow
        expr: histogram_quantile(0.9, rate(tidewater_tick_seconds_bucket[5m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Tidewater coordinator is close to missing ticks.
          description: A tenth of the ticks of {{ $labels.instance }} take over half of their second.
          runbook: docs/monitoring.md#tidewaterticksslow
      - alert: TidewaterWatchStale
        expr: min by (cluster, namespace, kind) (tidewater_watch_current) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Tidewater coordinator's view of the cluster is stale.
          description: It has no current list of kind {{ $labels.kind }}, and holds whatever depends on that.
          runbook: docs/monitoring.md#tidewaterwatchstale
      - alert: TidewaterConfigInvalid
        expr: min by (cluster, namespace) (tidewater_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Tidewater refuses its configuration.
          description: The last good settings stay in force, but a coordinator that restarts will not come up.
          runbook: docs/monitoring.md#tidewaterconfiginvalid
  - name: tidewater-agents
    rules:
      - alert: TidewaterAgentsSilent
        expr: max by (cluster, namespace, cause) (tidewater_agents_silent{cause!~"Excluded|Starting|NodeDown"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tidewater does not hear the agents of some nodes.
          description: "{{ $value }} nodes are silent with the cause {{ $labels.cause }}. Workloads with pods there may not be scaled down."
          runbook: docs/monitoring.md#tidewateragentssilent
      - alert: TidewaterSamplesDropped
        expr: max by (cluster, namespace, reason) (rate(tidewater_samples_dropped_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tidewater keeps dropping agents' samples.
          description: The reason is {{ $labels.reason }}.
          runbook: docs/monitoring.md#tidewatersamplesdropped
      - alert: TidewaterSamplesShed
        expr: rate(tidewater_samples_superseded_total[5m]) > 0.2 * rate(tidewater_samples_received_total[5m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A Tidewater coordinator does not keep up with its agents.
          description: "{{ $labels.instance }} sheds samples, so it reacts late."
          runbook: docs/monitoring.md#tidewatersamplesshed
      - alert: TidewaterClockSkew
        expr: max by (cluster, namespace) (tidewater_agent_clock_skew_seconds) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A node's clock differs from a Tidewater coordinator's.
          description: The largest difference is {{ $value | humanizeDuration }}.
          runbook: docs/monitoring.md#tidewaterclockskew
  - name: tidewater-scaling
    rules:
      - alert: TidewaterActionsFailing
        expr: sum by (cluster, namespace, action) (increase(tidewater_actions_total{result=~"Failed|Unknown"}[10m])) > 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tidewater's actions keep failing.
          description: "{{ $labels.action }} is refused, or gets no answer."
          runbook: docs/monitoring.md#tidewateractionsfailing
      - alert: TidewaterNoWriter
        expr: max by (cluster, namespace) (tidewater_workloads_without_writer) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Nothing scales some workloads that have a scaler.
          description: "{{ $value }} scalers are acted on neither by Tidewater nor by another autoscaler."
          runbook: docs/monitoring.md#tidewaternowriter
      - alert: TidewaterWorkloadsTroubled
        expr: max by (cluster, namespace, code) (tidewater_problems{subject="workload", code!="OtherAutoscaler"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some workloads cannot be scaled as their scalers ask.
          description: "{{ $value }} have the code {{ $labels.code }}."
          runbook: docs/monitoring.md#tidewaterworkloadstroubled
      - alert: TidewaterPodsUnplaced
        expr: max by (cluster, namespace, code) (tidewater_pods_unplaced) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods are pending, and Tidewater orders no node for them.
          description: "{{ $value }} have the code {{ $labels.code }}."
          runbook: docs/monitoring.md#tidewaterpodsunplaced
      - alert: TidewaterPoolUnreadable
        expr: max by (cluster, namespace, pool) (tidewater_pool_unreadable) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Tidewater cannot read a node pool from its cloud.
          description: Pool {{ $labels.pool }} neither grows nor shrinks.
          runbook: docs/monitoring.md#tidewaterpoolunreadable
      - alert: TidewaterPoolBackoff
        expr: max by (cluster, namespace, pool) (avg_over_time(tidewater_pool_backoff[30m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A node pool keeps failing to grow.
          description: Pool {{ $labels.pool }} has been in back-off for most of the last 30 minutes.
          runbook: docs/monitoring.md#tidewaterpoolbackoff
      - alert: TidewaterPoolAtLimit
        expr: max by (cluster, namespace, pool) (tidewater_pool_at_limit) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A limit keeps a node pool from growing for pending pods.
          description: Pool {{ $labels.pool }} is at its maximum, or the cluster is at one of its own.
          runbook: docs/monitoring.md#tidewaterpoolatlimit
      - alert: TidewaterPoolsTroubled
        expr: max by (cluster, namespace, code) (tidewater_problems{subject="pool", code=~"PoolRefused|PoolUnhealthy|ClusterUnhealthy|HeadroomShort"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some node pools cannot be scaled as their settings ask.
          description: "{{ $value }} have the code {{ $labels.code }}."
          runbook: docs/monitoring.md#tidewaterpoolstroubled
      - alert: TidewaterClaimsCannotGrow
        expr: max by (cluster, namespace, code) (tidewater_problems{subject="pvc", code!="OtherAutoscaler"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some claims that have opted in to growth cannot grow.
          description: "{{ $value }} have the code {{ $labels.code }}."
          runbook: docs/monitoring.md#tidewaterclaimscannotgrow
  - name: tidewater-history
    rules:
      - alert: TidewaterHistoryNotRecording
        expr: tidewater_history_recording == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A Tidewater coordinator records no history.
          description: "{{ $labels.instance }} goes on scaling, but its decisions cannot be explained or replayed later."
          runbook: docs/monitoring.md#tidewaterhistorynotrecording
      - alert: TidewaterHistoryNearCap
        expr: tidewater_history_bytes / tidewater_history_cap_bytes > 0.9
        for: 30m
        labels: {severity: info}
        annotations:
          summary: A Tidewater coordinator's history is near its size cap.
          description: "{{ $labels.instance }} drops its oldest records at the cap, before their retention is over."
          runbook: docs/monitoring.md#tidewaterhistorynearcap
