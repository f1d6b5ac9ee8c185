output "role_arn" {
  description = "The function's role."
  value       = local.role_arn
}

output "deployed" {
  description = "The job, as the SSM parameter lists it for doctor."
  value = {
    name            = var.name
    function        = aws_lambda_function.this.function_name
    schedule        = aws_scheduler_schedule.this.name
    logGroup        = aws_cloudwatch_log_group.this.name
    alarms          = [for alarm in var.alarms : aws_cloudwatch_metric_alarm.this[alarm.metric].alarm_name]
    intervalSeconds = var.interval_seconds
    timeoutSeconds  = var.timeout_seconds
  }
}
