# The chart replaces the placeholder in each selector with this release's job and namespace.
- alert: NodetideDown
  expr: absent(up{SCOPE} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No nodetide replica answers, so the cluster neither grows nor shrinks.
- alert: NodetideViewStale
  expr: max by (job, pod, cluster) (nodetide_view_staleness_seconds{SCOPE}) > 60
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: "{{ $labels.pod }} has lost sight of the cluster and removes no nodes. Its log names the failing watch."
- alert: NodetideConfigMapRejected
  expr: max by (job, cluster) (nodetide_rejected_configmaps{SCOPE}) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The latest edit of the group or priority ConfigMap is invalid and not in force. nodetide status names the mistake.
- alert: NodetideClusterUnhealthy
  expr: max by (job, cluster) (cluster_autoscaler_cluster_safe_to_autoscale{SCOPE}) == 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: So many nodes are unready that nodetide removes none.
- alert: NodetidePodsStayPending
  expr: max by (job, cluster) (cluster_autoscaler_unschedulable_pods_count{SCOPE}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Pods have been pending for half an hour. Their NotTriggerScaleUp events say why.
- alert: NodetideScaleUpsFail
  expr: sum by (job, cluster, reason) (increase(cluster_autoscaler_failed_scale_ups_total{SCOPE}[1h])) > 2
  labels: {severity: warning}
  annotations:
    summary: "Groups keep failing to grow ({{ $labels.reason }}). The status ConfigMap shows which."
- alert: NodetideActorRestarts
  expr: sum by (job, cluster, role) (increase(nodetide_actor_restarts_total{SCOPE}[1h])) > 0
  labels: {severity: warning}
  annotations:
    summary: "A {{ $labels.role }} actor failed and was restarted. The log has the cause."
- alert: NodetideLaneSlow
  expr: histogram_quantile(0.9, sum by (job, lane, le) (rate(nodetide_lane_seconds_bucket{SCOPE}[15m]))) > 5
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: "Calls on the lane {{ $labels.lane }} are slow. Other lanes are not held up."
- alert: NodetideFleetLimitsStuck
  expr: min by (job) (nodetide_fleet_limits_file_ok{SCOPE} * nodetide_fleet_ledger_ok{SCOPE}) == 0 or max by (job) (nodetide_fleet_limit_on_hold{SCOPE}) == 1
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The fleet limits file is not in force, or shares cannot grow. nodetide status on a hub says why.
