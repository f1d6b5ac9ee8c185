# Sends alerts and records from the archive's log. It has rights on the secrets, topics and log groups that the routes
# name, and on no others.

locals {
  archive_status = "kube-logbook status --archive ${local.url} --table ${local.table}"

  route_secrets = distinct(compact(local.route_values[*].secret))
  route_topics  = distinct(compact([for value in local.route_values : value.text if value.field == "topicArn"]))
  route_log_groups = distinct([
    for value in local.route_values :
    "arn:${local.partition}:logs:${coalesce(value.region, local.region)}:${local.account}:log-group:${value.text}:*"
    if value.field == "logGroup" && value.text != null
  ])
}

module "forward" {
  source = "./modules/job"
  count  = local.has_archive && var.routes != null ? 1 : 0

  name                 = "forward"
  owner                = local.job_owner
  description          = "Sends alerts and Kubernetes Events from the archive"
  schedule_description = "Runs kube-logbook's routes"
  handler              = "unpack-routes.handler"
  memory_mb            = var.routes_memory_mb
  # A run begins new work for about a minute. The rest is for its last message, and for saving.
  timeout_seconds    = 80
  interval_seconds   = 60
  subnet_ids         = var.routes_subnet_ids
  security_group_ids = var.routes_security_group_ids
  dimensions         = { (local.shared.metrics.archive) = local.bucket }
  too_large          = "The routes are among them, gzipped. Shorten them, with globs and with destinations that a route picks."

  environment = merge(var.routes_environment, {
    KUBE_LOGBOOK_ARCHIVE     = local.url
    KUBE_LOGBOOK_TABLE       = local.table
    KUBE_LOGBOOK_ROUTES      = "/tmp/routes.yaml"
    KUBE_LOGBOOK_ROUTES_GZIP = base64gzip(local.deployed_routes)
  })

  rights = [
    { Action = ["s3:GetObject"], Resource = [for part in ["events", "gaps", "days", "forward"] : local.objects[part]] },
    {
      Action   = ["s3:ListBucket"]
      Resource = [local.bucket_arn]
      Condition = {
        StringLike = {
          "s3:prefix" = concat(
            [for part in ["events", "gaps", "days", "forward"] : "${local.shared.prefixes[part]}*"],
            [local.shared.prefixes.redactions],
          )
        }
      }
    },
    local.archive_key_right,
    { Action = ["s3:PutObject"], Resource = [local.objects.forward] },
    { Action = ["dynamodb:GetItem"], Resource = [local.table_arn] },
    {
      Action    = ["dynamodb:UpdateItem", "dynamodb:DeleteItem"]
      Resource  = [local.table_arn]
      Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["${local.shared.prefixes.forward}*"] } }
    },
    { Action = ["secretsmanager:GetSecretValue"], Resource = local.secret_arns.forward },
    { Action = ["sns:Publish"], Resource = local.route_topics },
    { Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = local.route_log_groups },
  ]

  alarms = [
    {
      name    = "${local.title}-forward-lag"
      metric  = "ForwardLagSeconds"
      max_lag = 600
      periods = 5
      description = join(" ", [
        "A destination has waited over 10 minutes for alerts or Events. It catches up when it is back.",
        "First check which one, and why, with: ${local.archive_status}. If none lags, read the log group LOG_GROUP.",
      ])
    },
    {
      name   = "${local.title}-forward-skipped"
      metric = "ForwardSkipped"
      # One alarm should cover a spell of refusals.
      periods     = 15
      description = "A destination did not get some alerts or Events, and never will. First check which one, and why, with: ${local.archive_status}"
    },
  ]

  depends_on = [terraform_data.checks]
}
