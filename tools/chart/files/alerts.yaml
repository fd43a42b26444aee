# The template fills in the words in capitals that start with $. The braces are Prometheus's own.
forEachDeployment:
  - alert: MusterDown
    expr: absent(up{$SERIES, deployment="$DEPLOYMENT"} == 1)
    for: 5m
    labels: { severity: critical, deployment: $DEPLOYMENT }
    annotations:
      summary: No pod of $DEPLOYMENT answers.
      description: Running pods are unharmed. Without an operator nothing starts or recovers; without the webhook nothing can be submitted.

once:
  - alert: MusterNoLeader
    expr: max by (deployment) (leader_election_master_status{$SERIES}) == 0
    for: 5m
    labels: { severity: critical }
    annotations:
      summary: No replica of {{ $labels.deployment }} holds its Lease.
      description: Nothing is reconciled until one does. Check who holds the Lease, and read the pods' logs.

  - alert: MusterWatchFailing
    expr: max by (deployment, controller) (muster_controller_failing_watches{$SERIES}) > 0
    for: 10m
    labels: { severity: warning }
    annotations:
      summary: '{{ $labels.controller }} cannot watch a resource that it needs.'
      description: A CRD or an RBAC permission is missing, or the API server fails. The log names the resource. Other controllers go on.

  - alert: MusterPassesFailing
    expr: |-
      sum by (controller) (rate(controller_runtime_reconcile_errors_total{$SERIES}[10m]))
        / sum by (controller) (rate(controller_runtime_reconcile_total{$SERIES}[10m])) > 0.5
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Most reconciles of {{ $labels.controller }} fail.
      description: The leader's log names the objects and the cause.

  - alert: MusterPassStuck
    expr: max by (controller) (workqueue_longest_running_processor_seconds{$SERIES}) > 300
    for: 5m
    labels: { severity: warning }
    annotations:
      summary: A reconcile of {{ $labels.controller }} has run for over five minutes.
      description: Look for a slow API server or admission webhook, or a low --kube-api-qps.

  - alert: MusterRequestsRefused
    expr: sum by (deployment) (rate(rest_client_requests_total{$SERIES, code=~"401|403"}[10m])) > 0
    for: 30m
    labels: { severity: warning }
    annotations:
      summary: The API server keeps refusing {{ $labels.deployment }}.
      description: An RBAC permission is missing, or a quota or policy refuses a pod. The log and the job's events say which.

  - alert: MusterWebhookFailing
    expr: sum by (webhook) (rate(controller_runtime_webhook_requests_total{$SERIES, code=~"5.."}[5m])) > 0
    for: 10m
    labels: { severity: warning }
    annotations:
      summary: The webhook answers {{ $labels.webhook }} with errors.
      description: It fails closed, so those requests are refused.

  - alert: MusterCertificateExpiring
    expr: min(muster_webhook_certificate_expiry_timestamp_seconds{$SERIES} > 0) - time() < 7 * 24 * 3600
    for: 1h
    labels: { severity: warning }
    annotations:
      summary: The webhook's certificate expires within a week.
      description: It should have been replaced by now. The webhook's log says why it was not.

  - alert: MusterJobsStuck
    expr: sum by (job_namespace, reason) (muster_training_stuck_jobs{$SERIES}) > 0
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: '{{ $value }} of the jobs in {{ $labels.job_namespace }} are stuck ({{ $labels.reason }}).'
      description: Run `kubectl muster why -n {{ $labels.job_namespace }}` to see which, and what to do.

  - alert: MusterAcceleratorTimeLost
    # A counter grows only when a phase ends, so that of running time stands still for as long as a job is healthy. The
    # time that accelerators were held is therefore summed from the gauge, with one sample for each minute.
    expr: |-
      sum by (job_namespace) (increase(muster_training_accelerator_seconds_total{$SERIES, phase=~"stalled|recovering"}[6h])) / 3600 > 1
        > 0.1 * sum_over_time(sum by (job_namespace) (muster_training_accelerators{$SERIES, phase!="queued"})[6h:1m]) / 60
    for: 15m
    labels: { severity: warning }
    annotations:
      summary: Jobs in {{ $labels.job_namespace }} lost {{ $value | humanize }} accelerator-hours to stalls and recovery in six hours.
      description: That is over a tenth of the time that they held. Run `kubectl muster usage -n {{ $labels.job_namespace }} --sort-by lost`, and `kubectl muster nodes`.

  - alert: MusterServerRemovedUndrained
    # A counter's series first appears with the value 1, and increase() misses that step, so new series are counted too.
    expr: |-
      sum by (service_namespace, outcome) (
        (muster_shuffle_drains_finished_total{$SERIES, outcome=~"Deadline|Override"}
          unless last_over_time(muster_shuffle_drains_finished_total{$SERIES}[1h] offset 15m))
        or increase(muster_shuffle_drains_finished_total{$SERIES, outcome=~"Deadline|Override"}[15m])
      ) > 0
    labels: { severity: warning }
    annotations:
      summary: A shuffle server in {{ $labels.service_namespace }} was deleted before it was empty ({{ $labels.outcome }}).
      description: Applications with data on it must compute that data again.
