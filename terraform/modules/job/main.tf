# What the functions of the three jobs have in common. ARNs are made from names, so that a plan shows each policy whole.

locals {
  name         = "${var.owner.stem}-${var.name}"
  zip          = "${var.owner.built}/${var.name}.zip"
  roles        = "arn:${var.owner.partition}:iam::${var.owner.account}:role"
  role_arn     = "${local.roles}/${aws_iam_role.function.name}"
  function_arn = "arn:${var.owner.partition}:lambda:${var.owner.region}:${var.owner.account}:function:${aws_lambda_function.this.function_name}"
  environment  = { for name, value in var.environment : name => value if value != null }

  # length() counts characters, and Lambda bytes.
  environment_bytes = length(replace(base64encode(jsonencode(local.environment)), "=", "")) * 3 / 4

  minutes = var.interval_seconds / 60
  unit    = local.minutes % 1440 == 0 ? "day" : local.minutes % 60 == 0 ? "hour" : "minute"
  amount  = local.minutes / { day = 1440, hour = 60, minute = 1 }[local.unit]
}

# The name is the one that Lambda logs to by default.
resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${local.name}"
  retention_in_days = 30
  kms_key_id        = var.owner.key_arn
  tags              = var.owner.tags
}

resource "aws_lambda_function" "this" {
  function_name      = local.name
  description        = var.description
  filename           = local.zip
  source_code_hash   = filebase64sha256(local.zip)
  handler            = var.handler
  runtime            = "nodejs24.x"
  architectures      = ["arm64"]
  memory_size        = var.memory_mb
  timeout            = var.timeout_seconds
  role               = local.role_arn
  kms_key_arn        = var.owner.key_arn
  source_kms_key_arn = var.owner.key_arn
  tags               = var.owner.tags

  environment {
    variables = local.environment
  }

  dynamic "vpc_config" {
    for_each = var.subnet_ids == null ? [] : [true]
    content {
      subnet_ids         = var.subnet_ids
      security_group_ids = var.security_group_ids
    }
  }

  # Lambda makes and removes the network interfaces with the role's rights.
  depends_on = [aws_iam_role_policy.function]

  lifecycle {
    precondition {
      condition     = local.environment_bytes <= 4096
      error_message = "The variables of ${local.name} come to ${floor(local.environment_bytes)} bytes, and Lambda takes 4096. ${var.too_large}"
    }
  }
}

# The next run is the retry, and a run that starts late would only race it.
resource "aws_lambda_function_event_invoke_config" "this" {
  function_name                = aws_lambda_function.this.function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = 60
}

resource "aws_scheduler_schedule" "this" {
  name                         = local.name
  description                  = var.schedule_description
  schedule_expression          = "rate(${local.amount} ${local.unit}${local.amount == 1 ? "" : "s"})"
  schedule_expression_timezone = "Etc/UTC"
  kms_key_arn                  = var.owner.key_arn

  flexible_time_window {
    mode = "OFF"
  }

  target {
    arn      = local.function_arn
    role_arn = "${local.roles}/${aws_iam_role.schedule.name}"
    input    = jsonencode({ trigger = "schedule" })

    retry_policy {
      maximum_retry_attempts       = 0
      maximum_event_age_in_seconds = 60
    }
  }

  depends_on = [aws_iam_role_policy.schedule, aws_lambda_function_event_invoke_config.this]
}

# A lag's alarm fires without data too, since a function that does not run reports nothing. One point in any period
# fires that of a loss, since a point can arrive after its own period was judged.
resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = { for alarm in var.alarms : alarm.metric => alarm }

  alarm_name          = each.value.name
  alarm_description   = replace(each.value.description, "group LOG_GROUP", "group ${aws_cloudwatch_log_group.this.name}")
  namespace           = var.owner.metric_namespace
  metric_name         = each.key
  dimensions          = var.dimensions
  period              = var.interval_seconds
  evaluation_periods  = each.value.periods
  comparison_operator = "GreaterThanThreshold"
  threshold           = coalesce(each.value.max_lag, 0)
  statistic           = each.value.max_lag == null ? "Sum" : "Maximum"
  datapoints_to_alarm = each.value.max_lag == null ? 1 : null
  treat_missing_data  = each.value.max_lag == null ? "notBreaching" : "breaching"
  alarm_actions       = var.owner.topic_arns
  ok_actions          = var.owner.topic_arns
  tags                = var.owner.tags

  depends_on = [aws_scheduler_schedule.this]
}
