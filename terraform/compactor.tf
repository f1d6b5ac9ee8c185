# Writes the archive's closed days as Parquet. It reads the log, writes only under days/, and changes only the
# archive's own tables.

module "compact" {
  source = "./modules/job"
  count  = local.has_archive && var.compact ? 1 : 0

  name                 = "compact"
  owner                = local.job_owner
  description          = "Writes the closed days of the archive ${local.slug} as Parquet"
  schedule_description = "Compacts the kube-logbook archive ${local.slug}"
  # One whole core. The work is all CPU, so less would cost the same and take longer.
  memory_mb = 1769
  # A run has ended before the next begins.
  timeout_seconds  = 14 * 60
  interval_seconds = 15 * 60
  dimensions       = { (local.shared.metrics.archive) = local.bucket }
  environment      = { KUBE_LOGBOOK_ARCHIVE = local.url, KUBE_LOGBOOK_DATABASE = local.database }

  rights = [
    { Action = ["s3:GetObject"], Resource = [local.objects.events, local.objects.days] },
    { Action = ["s3:PutObject", "s3:AbortMultipartUpload", "s3:DeleteObject"], Resource = [local.objects.days] },
    {
      Action    = ["s3:ListBucket"]
      Resource  = [local.bucket_arn]
      Condition = { StringLike = { "s3:prefix" = [for part in ["events", "gaps", "days"] : "${local.shared.prefixes[part]}*"] } }
    },
    {
      Action = ["glue:GetTable", "glue:UpdateTable"]
      Resource = formatlist("arn:${local.partition}:glue:${local.here}:%s", concat(
        ["catalog", "database/${local.database}"],
        [for table in merge(aws_glue_catalog_table.table, aws_glue_catalog_table.view) : "table/${local.database}/${table.name}"],
      ))
    },
  ]

  alarms = [{
    name    = "${local.title}-compaction"
    metric  = "CompactionLagSeconds"
    max_lag = 2 * 86400
    # An old import puts it behind for a run or two.
    periods = 4
    description = join(" ", [
      "A day of the archive ${local.slug} has waited over two days for its Parquet file, or compaction does not run.",
      "No Event is lost, but queries are slower, and Athena may lack new imports.",
      "First check \"error\" in the newest line of the log group LOG_GROUP.",
    ])
  }]
}
