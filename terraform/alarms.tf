# Whom the alarms notify, and the dashboard.

locals {
  email_topic_arns = [for topic in aws_sns_topic.alarms : "arn:${local.partition}:sns:${local.here}:${topic.name}"]
}

# With no key it is not encrypted: CloudWatch cannot use SNS's own key, and an alarm holds no Event text.
resource "aws_sns_topic" "alarms" {
  count = var.alarm_email == null ? 0 : 1

  name              = "${local.title}-alarms"
  kms_master_key_id = var.kms_key_arn
  tags              = var.tags

  depends_on = [terraform_data.checks]
}

# The policy for TLS replaces the default one, which is what lets CloudWatch publish.
resource "aws_sns_topic_policy" "alarms" {
  count = length(aws_sns_topic.alarms)

  arn = local.email_topic_arns[0]

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "AllowPublishThroughSSLOnly"
        Effect    = "Deny"
        Principal = "*"
        Action    = "sns:Publish"
        Resource  = local.email_topic_arns[0]
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      },
      {
        Sid       = "AlarmsPublish"
        Effect    = "Allow"
        Principal = { Service = "cloudwatch.amazonaws.com" }
        Action    = "sns:Publish"
        Resource  = local.email_topic_arns[0]
        Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
      },
    ]
  })
}

resource "aws_sns_topic_subscription" "email" {
  count = length(aws_sns_topic.alarms)

  topic_arn = local.email_topic_arns[0]
  protocol  = "email"
  endpoint  = var.alarm_email
}

resource "aws_cloudwatch_dashboard" "collector" {
  for_each = { for job in module.collect : "collect" => job.deployed if var.dashboard }

  # A dashboard's name is unique across an account's regions.
  dashboard_name = "${local.title}-${local.region}"

  dashboard_body = jsonencode({
    widgets = concat(
      [
        for index, graph in [
          { title = "Checkpoint lag", annotations = { alarms = ["arn:${local.partition}:cloudwatch:${local.here}:alarm:${each.value.alarms[0]}"] } },
          { title = "Gaps", annotations = { alarms = ["arn:${local.partition}:cloudwatch:${local.here}:alarm:${each.value.alarms[1]}"] } },
          {
            title = "Events seen and archived"
            metrics = [
              for metric in [["EventsSeen", {}], ["EventsArchived", { yAxis = "right" }]] : [
                local.shared.metrics.namespace, metric[0], local.shared.metrics.cluster, var.cluster,
                merge({ stat = "Sum" }, local.seconds.interval == 300 ? {} : { period = local.seconds.interval }, metric[1]),
              ]
            ]
          },
          {
            title = "Duration and failed runs"
            metrics = [
              ["AWS/Lambda", "Duration", "FunctionName", each.value.function],
              ["AWS/Lambda", "Errors", "FunctionName", each.value.function, { stat = "Sum", yAxis = "right" }],
            ]
          },
          ] : {
          type       = "metric", width = 12, height = 6, x = index % 2 * 12, y = floor(index / 2) * 6
          properties = merge(graph, { view = "timeSeries", region = local.region, yAxis = {} })
        }
      ],
      [{
        type = "log", width = 24, height = 6, x = 0, y = 12
        properties = {
          view   = "table"
          title  = "Why runs failed"
          region = local.region
          query  = "SOURCE '${each.value.logGroup}' | fields @timestamp, trigger, error\n| filter ispresent(error)\n| sort @timestamp desc\n| limit 20"
        }
      }],
    )
  })
}
