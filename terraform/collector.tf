# Archives one cluster's Events on a schedule.

locals {
  seconds = {
    for name, text in { interval = var.interval, timeout = var.timeout, event_ttl = coalesce(var.event_ttl, "1h") } : name => sum([
      for part in regexall("([\\d.]+)([smhdw])", text) : part[0] * { s = 1, m = 60, h = 3600, d = 86400, w = 604800 }[part[1]]
    ])
  }

  max_lag = max(300, 3 * local.seconds.interval)
  max_lag_text = join("", compact([
    local.max_lag >= 86400 ? "${floor(local.max_lag / 86400)}d" : "",
    local.max_lag % 86400 >= 3600 ? "${floor(local.max_lag % 86400 / 3600)}h" : "",
    local.max_lag < 86400 && local.max_lag % 3600 > 0 ? "${local.max_lag % 3600 / 60}m" : "",
  ]))

  eks_name = coalesce(var.eks_name, local.name)
  access   = var.access != null ? var.access : var.kubeconfig_secret == null ? "group" : "none"
  enriches = var.enrich == true || var.labels != null

  collector = {
    for key, value in { cluster = var.cluster, access = local.access, eksName = var.eks_name, namespace = var.namespace } :
    key => value if value != null
  }

  own_log = [for part in ["events", "gaps"] : "${local.shared.prefixes[part]}cluster=${local.name}/*"]
  status  = "AWS_REGION=${local.archive_region} kube-logbook status --cluster ${local.name} --archive ${local.url} --table ${local.table}"

  # An archive that is elsewhere may have a key, or get one later. The key's own policy says who may use it.
  unknown_key_rights = [
    for context in [
      { "kms:EncryptionContext:aws:s3:arn" = [local.bucket_arn, "${local.bucket_arn}/*"] },
      { "kms:EncryptionContext:aws:dynamodb:tableName" = [split("/", local.table_arn)[1]] },
      ] : {
      Action    = local.archive_key_right.Action
      Resource  = ["arn:${local.partition}:kms:${local.archive_region}:*:key/*"]
      Condition = { StringEquals = local.via_storage, StringLike = context }
    } if !local.has_archive
  ]
}

module "collect" {
  source = "./modules/job"
  count  = local.has_collector ? 1 : 0

  name                 = "collect"
  owner                = local.job_owner
  description          = "Archives the Kubernetes Events of ${var.cluster}"
  schedule_description = "Runs kube-logbook for ${var.cluster}"
  memory_mb            = var.memory_mb
  timeout_seconds      = local.seconds.timeout
  interval_seconds     = local.seconds.interval
  subnet_ids           = var.subnet_ids
  security_group_ids   = var.security_group_ids != null ? var.security_group_ids : aws_security_group.collector[*].id
  dimensions           = { (local.shared.metrics.cluster) = var.cluster }
  too_large            = "Shorten the rules, with globs and lists of values, and with fewer comments."

  environment = {
    KUBE_LOGBOOK_CLUSTER           = var.cluster
    KUBE_LOGBOOK_EKS_NAME          = var.eks_name
    KUBE_LOGBOOK_NAMESPACE         = var.namespace
    KUBE_LOGBOOK_ARCHIVE           = local.url
    KUBE_LOGBOOK_TABLE             = local.table
    KUBE_LOGBOOK_MODE              = var.mode
    KUBE_LOGBOOK_START_FROM        = var.start_from
    KUBE_LOGBOOK_EVENT_TTL         = var.event_ttl == null ? null : "${local.seconds.event_ttl}s"
    KUBE_LOGBOOK_ENRICH            = local.enriches ? "true" : null
    KUBE_LOGBOOK_LABELS            = var.labels == null ? null : join(",", var.labels)
    KUBE_LOGBOOK_ENDPOINT          = var.endpoint
    KUBE_LOGBOOK_KUBECONFIG_SECRET = var.kubeconfig_secret
    KUBE_LOGBOOK_RULES             = local.rules == {} ? null : local.texts.rules
    KUBE_LOGBOOK_CERTIFICATE_AUTHORITY = one([
      for text in compact([var.certificate_authority]) : strcontains(text, "-----BEGIN") ? base64encode(text) : text
    ])
  }

  rights = concat(local.unknown_key_rights, [
    { Action = ["s3:GetObject", "s3:PutObject"], Resource = formatlist("${local.bucket_arn}/%s", local.own_log) },
    { Action = ["s3:ListBucket"], Resource = [local.bucket_arn], Condition = { StringLike = { "s3:prefix" = local.own_log } } },
    {
      Action    = ["dynamodb:GetItem", "dynamodb:PutItem"]
      Resource  = [local.table_arn]
      Condition = { "ForAllValues:StringEquals" = { "dynamodb:LeadingKeys" = [var.cluster] } }
    },
    local.archive_key_right,
    { Action = ["secretsmanager:GetSecretValue"], Resource = local.secret_arns.collect },
    {
      Action   = ["eks:DescribeCluster"]
      Resource = var.kubeconfig_secret == null && var.endpoint == null ? ["arn:${local.partition}:eks:${local.here}:cluster/${local.eks_name}"] : []
    },
  ])

  alarms = [
    {
      name    = "${local.title}-lag"
      metric  = "CheckpointLagSeconds"
      max_lag = local.max_lag
      periods = 3
      description = join(" ", [
        "Events of ${var.cluster} have not been archived for over ${local.max_lag_text}, and are lost once they expire.",
        "First check \"error\" in the newest line of the log group LOG_GROUP: it names the cause and the fix.",
        "If there is no new line, check that the schedule is enabled and the function is not throttled.",
      ])
    },
    {
      name    = "${local.title}-gaps"
      metric  = "Gaps"
      periods = 5
      description = join(" ", [
        "Some Events of ${var.cluster} may be missing from the archive. Collection goes on, and this alarm clears by itself.",
        "First check the gap's reason and its times with: ${local.status}",
      ])
    },
  ]

  depends_on = [terraform_data.checks]
}

resource "aws_security_group" "collector" {
  count = var.subnet_ids != null && var.security_group_ids == null ? 1 : 0

  name_prefix = "KubeLogbook-${local.unique}-"
  description = "kube-logbook for ${local.name}"
  vpc_id      = var.vpc_id
  tags        = var.tags

  # EC2 gives a new group this rule, and the provider takes it away.
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }

  depends_on = [terraform_data.checks]
}

resource "aws_eks_access_entry" "collector" {
  count = local.has_collector && local.access != "none" ? 1 : 0

  cluster_name      = local.eks_name
  principal_arn     = module.collect[0].role_arn
  type              = "STANDARD"
  kubernetes_groups = local.access == "group" ? [local.shared.rbac_group] : []
  tags              = var.tags
}

resource "aws_eks_access_policy_association" "view" {
  count = local.has_collector && local.access == "view-policy" ? 1 : 0

  cluster_name  = aws_eks_access_entry.collector[0].cluster_name
  principal_arn = aws_eks_access_entry.collector[0].principal_arn
  policy_arn    = "arn:${local.partition}:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"

  access_scope {
    type       = var.namespace == null ? "cluster" : "namespace"
    namespaces = var.namespace == null ? null : [var.namespace]
  }
}
