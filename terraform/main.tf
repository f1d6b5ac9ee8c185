# As a stack is, one use of the module is a cluster's collector, an archive, or the two together.

data "aws_partition" "this" {}
data "aws_caller_identity" "this" {}
data "aws_region" "this" {}

locals {
  built  = "${path.module}/../dist/terraform"
  shared = jsondecode(file("${local.built}/shared.json"))

  partition = data.aws_partition.this.partition
  account   = data.aws_caller_identity.this.account_id
  region    = data.aws_region.this.region
  here      = "${local.region}:${local.account}"

  has_collector = var.cluster != null
  has_archive   = var.archive_bucket == null

  # A name that every service takes. Where that changes it, a hash keeps Prod apart from prod.
  name  = coalesce(var.cluster, var.archive, "unnamed")
  plain = substr(replace(lower(local.name), "/[^a-z0-9-]/", "-"), 0, 40)
  slug  = local.plain == local.name ? local.name : "${local.plain}-${substr(sha256(local.name), 0, 8)}"
  title = "KubeLogbook-${local.slug}"

  # For names that are short, and unique beyond the region: those of roles and buckets.
  unique = "${substr(local.slug, 0, 28)}-${substr(sha256("${local.here}:${local.name}"), 0, 10)}"

  key_use = ["kms:Encrypt", "kms:Decrypt", "kms:ReEncrypt*", "kms:GenerateDataKey*", "kms:DescribeKey"]

  boundary_arn = one([
    for policy in compact([var.permissions_boundary]) :
    startswith(policy, "arn:") ? policy : "arn:${local.partition}:iam::${local.account}:policy/${policy}"
  ])

  job_owner = {
    stem             = "KubeLogbook-${local.unique}"
    partition        = local.partition
    account          = local.account
    region           = local.region
    built            = local.built
    key_arn          = var.kms_key_arn
    key_use          = local.key_use
    boundary_arn     = local.boundary_arn
    topic_arns       = concat(local.email_topic_arns, compact([var.alarm_topic_arn]))
    metric_namespace = local.shared.metrics.namespace
    tags             = var.tags
  }

  # DynamoDB finds a table in another account only by its ARN, from which the collector also takes the region.
  bucket         = coalesce(var.archive_bucket, var.bucket_name, one(aws_s3_bucket.archive[*].bucket))
  bucket_arn     = "arn:${local.partition}:s3:::${local.bucket}"
  url            = "s3://${local.bucket}"
  table          = coalesce(one(aws_dynamodb_table.checkpoints[*].name), var.archive_table, "unnamed")
  table_arn      = coalesce(var.archive_table, "arn:${local.partition}:dynamodb:${local.here}:table/${local.table}")
  archive_region = split(":", local.table_arn)[3]
  objects        = { for name, prefix in local.shared.prefixes : name => "${local.bucket_arn}/${prefix}*" }

  via_storage = { "kms:ViaService" = [for service in ["s3", "dynamodb"] : "${service}.${local.archive_region}.amazonaws.com"] }

  # Like any right, it is left out where it has no resource.
  archive_key_right = {
    Action    = ["kms:Decrypt", "kms:GenerateDataKey"]
    Resource  = local.has_archive ? compact([var.kms_key_arn]) : []
    Condition = { StringEquals = local.via_storage }
  }

  # Secrets Manager ends an ARN with six characters of its own, which a name or a partial ARN lacks.
  secret_arns = {
    for job, secrets in { collect = compact([var.kubeconfig_secret]), forward = local.route_secrets } : job => flatten([
      for secret in secrets : startswith(secret, "arn:") ? [secret, "${secret}-??????"] : [
        "arn:${local.partition}:secretsmanager:${local.here}:secret:${secret}-??????"
      ]
    ])
  }

  deployment = merge(
    {
      format  = local.shared.parameter.format
      name    = local.name
      account = local.account
      region  = local.region
      archive = merge(
        { url = local.url, table = local.table, account = split(":", local.table_arn)[4], region = local.archive_region },
        [for workgroup in aws_athena_workgroup.this : { name = local.name, workgroup = workgroup.name }]...
      )
      jobs = concat(module.compact[*].deployed, module.collect[*].deployed, module.forward[*].deployed)
    },
    local.has_archive ? { writers = [] } : {},
    [for job in module.collect : { collector = merge({ role = job.role_arn }, local.collector) }]...
  )
}

resource "aws_ssm_parameter" "deployment" {
  name           = "${local.shared.parameter.path}/${local.name}"
  description    = "Where kube-logbook keeps ${local.name}. The command's --from reads it"
  type           = "String"
  insecure_value = jsonencode(local.deployment)
  # It is free up to 4 KB, and only a larger value would be billed.
  tier = "Intelligent-Tiering"
  tags = var.tags
}
