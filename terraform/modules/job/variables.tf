variable "name" {
  description = "collect, compact or forward."
  type        = string
}

variable "owner" {
  description = "What all the jobs of a deployment share."
  type = object({
    stem             = string
    partition        = string
    account          = string
    region           = string
    built            = string
    key_arn          = string
    key_use          = list(string)
    boundary_arn     = string
    topic_arns       = list(string)
    metric_namespace = string
    tags             = map(string)
  })
}

variable "description" {
  description = "The function's."
  type        = string
}

variable "schedule_description" {
  description = "The schedule's."
  type        = string
}

variable "handler" {
  description = "The function's entry, in its zip."
  type        = string
  default     = "handler.handler"
}

variable "memory_mb" {
  description = "The function's memory."
  type        = number
}

variable "timeout_seconds" {
  description = "The function's timeout."
  type        = number
}

variable "interval_seconds" {
  description = "How often it runs, in whole minutes."
  type        = number
}

variable "environment" {
  description = "The function's variables. One that is null is left out."
  type        = map(string)
}

variable "too_large" {
  description = "What to do if the variables are more than Lambda takes."
  type        = string
  default     = ""
}

variable "rights" {
  description = "IAM statements, which allow unless they say otherwise."
  type        = any
}

variable "subnet_ids" {
  description = "Null outside a VPC."
  type        = list(string)
  default     = null
}

variable "security_group_ids" {
  description = "Null outside a VPC."
  type        = list(string)
  default     = null
}

variable "dimensions" {
  description = "Those of its metrics."
  type        = map(string)
}

variable "alarms" {
  description = "One with a max_lag in seconds watches a lag, and any other a loss. LOG_GROUP in a description is the job's."
  type = list(object({
    name        = string
    description = string
    metric      = string
    periods     = number
    max_lag     = optional(number)
  }))
}
