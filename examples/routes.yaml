# What a team wants to hear of, and nothing in a healthy rollout. It runs as it is: swap the destination for your own.
# docs/routes.md has each type, and how to route by team.
destinations:
  oncall: { type: stdout }
routes:
  # One alert for each node, with its workloads, until it is ready again. A node that was drained first is none.
  - name: lost-nodes
    include: [{ reason: NodeNotReady }]
    alert: { severity: critical }
    to: [oncall]

  # A container's exit reason needs enrichment. Without it, such a loop is among the crash loops.
  - name: out-of-memory
    include:
      - { reason: [BackOff, BackoffLimitExceeded], exit_reason: OOMKilled }
      - { kind: Node, reason: [OOMKilling, SystemOOM] }
    alert: {}
    to: [oncall]

  - name: crash-loops
    include: [{ type: Warning, reason: BackOff }]
    exclude: [{ exit_reason: OOMKilled }, { message: "*pulling image*" }]
    alert: { atLeast: 3, within: 15m }
    to: [oncall]

  # A registry fails now and then, and the kubelet tries again.
  - name: failed-pulls
    include:
      - { kind: Pod, reason: Failed, message: ["*pull*", "*Pull*"] }
      - { kind: Pod, reason: [InspectFailed, ErrImageNeverPull] }
    alert: { for: 3m }
    to: [oncall]

  # A new Pod often waits a few minutes for a node, a volume or an address.
  - name: stuck-pods
    include:
      - { kind: Pod, reason: [FailedScheduling, FailedMount, FailedAttachVolume, FailedCreatePodSandBox, Failed] }
      - { reason: FailedCreate }
    exclude: [{ reason: Failed, message: ["*pull*", "*Pull*", "*InvalidImageName*"] }]
    alert: { for: 5m }
    to: [oncall]

  # A CronJob that fails each hour is one alert.
  - name: failed-jobs
    include: [{ kind: Job, reason: [BackoffLimitExceeded, DeadlineExceeded, PodFailurePolicy, FailedIndexes] }]
    exclude: [{ exit_reason: OOMKilled }]
    alert: { resolveAfter: 2h }
    to: [oncall]
