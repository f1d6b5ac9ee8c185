# The names that programs are written against, with spaces between them. public-surface.test.ts fails if one is gone.
# Add to this file, and never remove from it.

# By entry point. A type lists its members, or the texts that it can be. The constructs' props are among the types.
exports:
  kube-logbook:
    values: RECORD_COLUMNS toRecord collect RunFailure parseRules
    types:
      Checkpoint: format nextBatch day createdAt clusterUid resourceVersion coveredUntil pass unconfirmed unreportedGaps
        aheadUntil unreplayed
      NextPage: token pageSize
      Pass: origin revision startedAt next gap
      Unconfirmed: provenUntil head headAt silentUntil heardUntil
      Unreplayed: since until why
      AlertData:
        route status cluster namespace workload reason occurrences message firstSeen lastSeen group exitReason exitCode
        routeChanged
      KubeEvent: metadata involvedObject source series
      Gap: format cluster batch reason gap_start gap_end
      GapReason: cluster-replaced events-expired history-expired revision-rewound
      Trigger: cli manual schedule
      Archive: url putIfAbsent read stream list
      Change: type
      CheckpointStore: load write clusters
      Clock: ""
      EventSource: identify head list watch time
      Expected: absent
      Listing: prefixes objects
      ListFailure: kind
      ListRequest: snapshot newerThan resume withinMs
      Page: kind events older revision next
      Patience: ""
      Ports: source archive checkpoints
      StoredObject: key size tag
      EventRecord:
        cluster collected_at count format origin raw action api_version batch component event_name exit_code exit_reason
        field_path first_seen host kind labels last_seen message name namespace node_name object_uid owner_kind
        owner_name reason redacted resource_version type uid
      Origin: import initial list resync watch
      Provenance: cluster origin collectedAt batch
      RunObserver: onLoad onCheckpoint onProgress
      RunRequest: cluster runId trigger mode startFrom eventTtl acceptReplacedCluster rules maxBatchBytes timeLeft maxClockSkew
      Mode: follow list
      StartFrom: now oldest
      RunSummary: cluster runId trigger mode seen archived alreadyArchived filtered batches gaps initialSync caughtUp
        replayed whyNotReplayed clockSkewSeconds enrichment resourceVersion coveredUntil
      RunFailure: name summary toJSON
      RouteDocument: name include exclude alert to
      RouteEntry: component kind message name namespace reason type cluster workload node labels
      RoutesDocument: destinations routes
      Rules: keeps redactors defaultRedaction
      RuleEntry: component kind message name namespace reason type
      RulesDocument: include exclude redact defaultRedaction
  kube-logbook/query:
    values: DamagedError DeniedError LogbookError NewerFormatError TransientError UsageError QueryError openArchive
    types:
      Gap: format cluster batch reason gap_start gap_end
      GapReason: cluster-replaced events-expired history-expired revision-rewound
      EventRecord:
        cluster collected_at count format origin raw action api_version batch component event_name exit_code exit_reason
        field_path first_seen host kind labels last_seen message name namespace node_name object_uid owner_kind
        owner_name reason redacted resource_version type uid
      DamagedError: name
      DeniedError: name
      LogbookError: name
      NewerFormatError: name
      TransientError: name
      UsageError: name
      Coverage: gaps warnings
      AthenaProgress: queryId state bytesScanned
      FetchSize: objects bytes
      Progress: objectsRead objectsTotal
      QueryError: name
      Row: ""
      Filters: namespace for types reasons grep
      ArchiveReader: clusters coverage events occurrences query savedQuery close watch summary changes
      WatchOptions: allVersions namespace for types reasons grep intervalMs onWarning
      SummaryOptions: baseline namespace for types reasons grep
      Summary: since until gaps findings baseline warnings
      Status: new worse unknown usual
      Finding: cluster namespace workload reason status occurrences usual firstSeen lastSeen message before bursts began
        exitReason exitCode team
      ClusterChange: type cluster namespace workload time kind name reason message count
      EventRow: workload node container cluster collected_at count format origin raw action api_version batch component
        event_name exit_code exit_reason field_path first_seen host kind labels last_seen message name namespace
        node_name object_uid owner_kind owner_name reason redacted resource_version type uid
      EventsOptions: allVersions tail namespace for types reasons grep
      Hint: option value suggestion message
      Note: type message
      Occurrence:
        time event occurrences counted_from workload node cluster count kind message name namespace reason type
        first_seen container component host owner_kind owner_name labels exit_reason exit_code span_ms
      OpenOptions: archive cluster since until selector signal athena onProgress onFetch onAthena
      Rows: columns notes hints
  kube-logbook/cdk:
    values: EventArchive EventCollector EventForwarder
    types:
      RoutesDocument: destinations routes
      RuleEntry: component kind message name namespace reason type
      RulesDocument: include exclude redact defaultRedaction
      EventArchiveAttributes: bucketName tableArn encryptionKey
      IEventArchive: bucket table url env encryptionKey grantRead
      Writer: account clusters
      Compactor: function logGroup lagAlarm metricLag
      EventArchive: fromAttributes bucket table url env encryptionKey name databaseName workgroupName compactor
        allowWriter addLifecycleRule grantRead grantQuery
      EventCollectorProps:
        archive cluster interval mode startFrom eventTtl rules enrich labels dashboard access role roleArn vpc
        vpcSubnets securityGroups vpcId subnetIds securityGroupIds endpoint certificateAuthority kubeconfigSecret
        memoryMb timeout encryptionKey kmsKeyArn permissionsBoundary tags alarmEmail alarmTopicArn alarmTopic
      EventCollector:
        cluster function logGroup lagAlarm gapAlarm metricCheckpointLag metricEventsSeen metricEventsArchived
        metricGaps grantRead
      EventForwarderProps: archive routes environment memoryMb vpcId subnetIds securityGroupIds
      EventForwarder: function logGroup lagAlarm skipAlarm metricLag metricSkipped
      ArchiveOptions:
        bucketName keepBucketPolicy writers retentionDays firstDay extraClusters compact scanLimitGb encryptionKey
        kmsKeyArn permissionsBoundary tags alarmEmail alarmTopicArn alarmTopic
      CollectorOptions:
        cluster interval mode startFrom eventTtl rules enrich labels dashboard access role roleArn vpc vpcSubnets
        securityGroups vpcId subnetIds securityGroupIds endpoint certificateAuthority kubeconfigSecret memoryMb timeout
        encryptionKey kmsKeyArn permissionsBoundary tags alarmEmail alarmTopicArn alarmTopic
      EventArchiveProps:
        name bucket lifecycleRules bucketName keepBucketPolicy writers retentionDays firstDay extraClusters compact
        scanLimitGb encryptionKey kmsKeyArn permissionsBoundary tags alarmEmail alarmTopicArn alarmTopic
      AlarmOptions: alarmEmail alarmTopicArn alarmTopic
      StandardsOptions: encryptionKey kmsKeyArn permissionsBoundary tags

commands:
  collect:
    --kubeconfig --context --cluster --archive --table --mode --start-from --event-ttl --rules --enrich --labels --every
    --timeout --cluster-replaced --json --from
  status: --cluster --archive --table --json --from
  verify: --cluster --archive --table --json --from
  compact: --cluster --archive --json --from
  events:
    --cluster --archive --since --until -l --selector --athena -n --namespace -A --all-namespaces --for --types --reason
    --grep --all-versions --tail -w --watch -o --output --from
  summary:
    --cluster --archive --since --until -l --selector --athena -n --namespace -A --all-namespaces --for --types --reason
    --grep --baseline --all -o --output --from
  query: --cluster --archive --since --until -l --selector --athena --name --like -o --output --from
  report:
    --cluster --archive --since --until -l --selector --athena -n --namespace -A --all-namespaces --for --types --reason
    --grep --all-versions --baseline --out --from
  forward: --routes --every --since --until --backtest --test --cluster --archive --table --json --from
  import: --cluster --labels --archive --rules --json --from
  doctor: --routes --kubeconfig --context --cluster --archive --table --mode --start-from --event-ttl --rules --enrich
    --labels --every --timeout --cluster-replaced --json --from
  use: --profile --region --clear --json

# The test runs each command on a small archive, with a file of its own for each word in capitals.
json:
  collect --kubeconfig KUBECONFIG --json:
    cluster runId trigger mode seen archived alreadyArchived filtered batches gaps initialSync caughtUp resourceVersion
    coveredUntil error
  status --json:
    cluster initialSyncDone replayed lagSeconds coveredUntil resourceVersion batches gaps gaps.format gaps.cluster gaps.batch
    gaps.reason gaps.gap_start gaps.gap_end destinations destinations.destination destinations.lagSeconds
    destinations.skipped destinations.lastSkip destinations.lostBatches destinations.error
  verify --json:
    cluster ok batches imports records expiredBatches coveredFrom coveredUntil gaps gaps.format gaps.cluster gaps.batch
    gaps.reason gaps.gap_start gaps.gap_end problems problems.key problems.message dayFiles dayFiles.checked
    dayFiles.outdated
  compact --json:
    compacted compacted.cluster compacted.day compacted.records compacted.bytes removed repaired repaired.cluster
    repaired.day repaired.message problems waiting lagSeconds
  events --all-versions -o json:
    format cluster last_seen first_seen count type reason message namespace kind name api_version component host
    event_name uid resource_version origin collected_at batch raw owner_kind owner_name node_name labels exit_reason
    exit_code
  summary --since 2026-03-03 -o json:
    since until gaps gaps.cluster gaps.reason gaps.gap_start gaps.gap_end findings findings.cluster findings.namespace
    findings.workload findings.reason findings.status findings.occurrences findings.usual findings.firstSeen
    findings.lastSeen findings.message findings.before findings.exitReason findings.exitCode findings.team
  import EVENTS MISSING --cluster prod --json: cluster seen archived alreadyArchived filtered skippedLines objects failed failed.file failed.error
  forward --routes ROUTES --json:
    runId deliveries deliveries.cluster deliveries.destination deliveries.records deliveries.alerts deliveries.messages
    deliveries.skipped deliveries.lostBatches deliveries.isNew deliveries.state deliveries.lagSeconds deliveries.error
    errors
  forward --routes ROUTES --backtest --since 2026-03-03 --json: route status cluster namespace workload reason occurrences message firstSeen lastSeen exitReason exitCode
  forward --routes ROUTES --test --json: destination type ok error
  doctor --kubeconfig KUBECONFIG --json: check status message
  use --json:
    default deployed deployed.name deployed.account deployed.region deployed.archive deployed.table deployed.workgroup
    deployed.jobs deployed.writers
  use prod --json: default default.format default.name default.account default.region
  use --clear --json: default

context keys:
  cluster mode startFrom eventTtl enrich labels endpoint certificateAuthority kubeconfigSecret interval rules dashboard
  access roleArn vpcId subnetIds securityGroupIds memoryMb timeout bucketName keepBucketPolicy writers retentionDays
  firstDay extraClusters compact scanLimitGb routes routesEnvironment routesMemoryMb routesVpcId routesSubnetIds
  routesSecurityGroupIds archive archiveBucket archiveTable account region kmsKeyArn permissionsBoundary tags alarmEmail
  alarmTopicArn drop

# Of the three functions.
variables: KUBE_LOGBOOK_ARCHIVE KUBE_LOGBOOK_DATABASE KUBE_LOGBOOK_CLUSTER KUBE_LOGBOOK_TABLE KUBE_LOGBOOK_MODE
  KUBE_LOGBOOK_START_FROM KUBE_LOGBOOK_ROUTES KUBE_LOGBOOK_EVENT_TTL KUBE_LOGBOOK_ENRICH KUBE_LOGBOOK_LABELS
  KUBE_LOGBOOK_ENDPOINT KUBE_LOGBOOK_CERTIFICATE_AUTHORITY KUBE_LOGBOOK_KUBECONFIG_SECRET KUBE_LOGBOOK_RULES

# The logical ids of the outputs of a stack for the cluster prod.
outputs:
  ArchiveKeyPolicyToAddStatements51D184D2 ArchiveReadersQueryRoleArn71C6E32C ArchiveReadersReader1Statements5F5E2802
  ArchiveBucketName0BF39896 ArchiveAthena7DDD5114 ArchiveCollectorFlagsD3F7F996 LogbookprodDoctor7D04E1C3
  CollectorRoleStatements6A0E3CC0 CollectorRoleToMapEEE6BC4C CollectorApplyRbac8DF5F3FA
  CollectorSecurityGroupToAllowBCB9C36E CollectorStatusF4D96D16

# By namespace and dimension.
metrics:
  KubeLogbook by Archive: CompactionLagSeconds ForwardLagSeconds ForwardSkipped
  KubeLogbook by Cluster: CheckpointLagSeconds EventsSeen EventsArchived Gaps

saved queries: workload-timeline top-warnings node-timeline unplaced-pods crash-loops scheduling-failures version-changes gaps

# Of Athena's tables and views, each with its type.
columns:
  events_raw:
    format:bigint last_seen:timestamp first_seen:timestamp count:bigint type:string reason:string action:string
    message:string namespace:string kind:string name:string api_version:string object_uid:string field_path:string
    component:string host:string event_name:string uid:string resource_version:string origin:string
    collected_at:timestamp batch:bigint redacted:boolean raw:string owner_kind:string owner_name:string node_name:string
    exit_reason:string exit_code:bigint labels:string cluster:string dt:string
  events_parquet:
    format:bigint last_seen:timestamp first_seen:timestamp count:bigint type:string reason:string action:string
    message:string namespace:string kind:string name:string api_version:string object_uid:string field_path:string
    component:string host:string event_name:string uid:string resource_version:string origin:string
    collected_at:timestamp batch:bigint redacted:boolean owner_kind:string owner_name:string node_name:string
    exit_reason:string exit_code:bigint labels:string cluster:string dt:string
  gaps: format:bigint batch:bigint reason:string gap_start:timestamp gap_end:timestamp cluster:string
  events: format:bigint last_seen:timestamp first_seen:timestamp count:bigint type:string reason:string action:string
    message:string namespace:string kind:string name:string api_version:string object_uid:string field_path:string
    component:string host:string event_name:string uid:string resource_version:string origin:string
    collected_at:timestamp batch:bigint redacted:boolean cluster:string dt:string workload:string node:string
    container:string owner_kind:string owner_name:string node_name:string exit_reason:string exit_code:bigint
    labels:string
  occurrences:
    format:bigint last_seen:timestamp first_seen:timestamp count:bigint type:string reason:string action:string
    message:string namespace:string kind:string name:string api_version:string object_uid:string field_path:string
    component:string host:string event_name:string uid:string resource_version:string origin:string
    collected_at:timestamp batch:bigint redacted:boolean cluster:string dt:string workload:string node:string
    container:string occurrences:bigint counted_from:timestamp owner_kind:string owner_name:string node_name:string
    exit_reason:string exit_code:bigint labels:string
