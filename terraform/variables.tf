# The stack's context keys, in snake_case. checks.tf has the rules that span several.

# What to deploy

variable "cluster" {
  description = "The cluster's name in the archive, and unless eks_name is set, in EKS."
  type        = string
  default     = null

  validation {
    condition     = var.cluster == null ? true : can(regex(local.shared.patterns.cluster, var.cluster))
    error_message = "cluster must be up to 100 letters, digits, dots, hyphens and underscores, and start with a letter or a digit."
  }
}

variable "archive" {
  description = "In place of cluster: the name of an archive with no collector."
  type        = string
  default     = null

  validation {
    condition     = var.archive == null ? true : can(regex(local.shared.patterns.cluster, var.archive))
    error_message = "archive must be up to 100 letters, digits, dots, hyphens and underscores, and start with a letter or a digit."
  }
}

variable "archive_bucket" {
  description = "For a collector on another's archive: that one's output archive_bucket."
  type        = string
  default     = null

  validation {
    condition     = var.archive_bucket == null ? true : can(regex(local.shared.patterns.bucket, var.archive_bucket))
    error_message = "archive_bucket must be a bucket's name, with no s3:// and no path."
  }
}

variable "archive_table" {
  description = "For a collector on another's archive: that one's output archive_table."
  type        = string
  default     = null

  validation {
    condition     = var.archive_table == null ? true : can(regex("^arn:[\\w-]+:dynamodb:[\\w-]+:\\d{12}:table/[\\w.-]{3,255}$", var.archive_table))
    error_message = "archive_table must be the ARN of the archive's table. A name tells no account or region."
  }
}

# The collector

variable "eks_name" {
  description = "The cluster's name in EKS, where that differs from cluster."
  type        = string
  default     = null

  validation {
    condition     = var.eks_name == null ? true : can(regex("^[A-Za-z0-9][\\w-]{0,99}$", var.eks_name))
    error_message = "eks_name must be the cluster's name in EKS, and not its ARN."
  }
}

variable "namespace" {
  description = "The one namespace to collect, with only a Role. By default, all."
  type        = string
  default     = null

  validation {
    condition     = var.namespace == null ? true : can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.namespace))
    error_message = "namespace must be the name of one namespace, such as shop."
  }
}

variable "interval" {
  description = "How often to run, in whole minutes."
  type        = string
  default     = "1m"
  nullable    = false

  validation {
    condition     = can(regex("^(\\d+(\\.\\d+)?[smhdw])+$", var.interval))
    error_message = "interval must be a duration such as 1m or 5m."
  }
}

variable "mode" {
  description = "list or follow. follow spares a large cluster the list at each run, and needs an interval of 2m or less."
  type        = string
  default     = "list"
  nullable    = false

  validation {
    condition     = contains(["list", "follow"], var.mode)
    error_message = "mode must be list or follow."
  }
}

variable "start_from" {
  description = "oldest or now: whether the first run archives the Events that are already there."
  type        = string
  default     = "oldest"
  nullable    = false

  validation {
    condition     = contains(["oldest", "now"], var.start_from)
    error_message = "start_from must be oldest or now."
  }
}

variable "event_ttl" {
  description = "How long the cluster keeps an Event. By default what EKS says, else 1h."
  type        = string
  default     = null

  validation {
    condition     = var.event_ttl == null ? true : can(regex("^(\\d+(\\.\\d+)?[smhdw])+$", var.event_ttl))
    error_message = "event_ttl must be a duration such as 90s, 5m or 1h."
  }
}

variable "rules" {
  description = "What to include, exclude and redact: the path of a YAML file, or the rules themselves."
  type        = any
  default     = null

  validation {
    condition     = var.rules == null ? true : try(trimspace(file(var.rules)) != "", can(keys(var.rules)))
    error_message = "rules must be the path of a rules file that is not empty, or the rules."
  }
}

variable "enrich" {
  description = "Whether to look up the owner, node and exit reason of each Event's object. By default, only with labels."
  type        = bool
  default     = null
}

variable "labels" {
  description = "The keys of the labels to keep, with * for any text."
  type        = list(string)
  default     = null

  validation {
    condition     = var.labels == null ? true : length(var.labels) > 0 && alltrue([for it in var.labels : can(regex("^[\\w*./-]{1,317}$", it))])
    error_message = "labels must be keys of labels, such as [\"team\", \"app.kubernetes.io/*\"]. It takes no values."
  }
}

variable "dashboard" {
  description = "Whether to add a CloudWatch dashboard."
  type        = bool
  default     = false
  nullable    = false
}

variable "access" {
  description = "The EKS access entry: group, view-policy or none. By default group, or none with kubeconfig_secret."
  type        = string
  default     = null

  validation {
    condition     = var.access == null ? true : contains(["group", "view-policy", "none"], var.access)
    error_message = "access must be group, view-policy or none."
  }
}

variable "vpc_id" {
  description = "The VPC to run in, for a private endpoint. It needs subnet_ids."
  type        = string
  default     = null

  validation {
    condition     = var.vpc_id == null ? true : can(regex("^vpc-[0-9a-z]+$", var.vpc_id))
    error_message = "vpc_id must be an id such as vpc-0123abcd."
  }
}

variable "subnet_ids" {
  description = "Private subnets of vpc_id, with a route to the API server, S3 and DynamoDB."
  type        = list(string)
  default     = null

  validation {
    condition     = var.subnet_ids == null ? true : length(var.subnet_ids) >= 1 && length(var.subnet_ids) <= 16 && alltrue([for it in var.subnet_ids : can(regex("^subnet-[0-9a-z]+$", it))])
    error_message = "subnet_ids must be 1 to 16 ids such as subnet-0123abcd."
  }
}

variable "security_group_ids" {
  description = "Security groups that the API server lets in. By default a new one, which you then allow."
  type        = list(string)
  default     = null

  validation {
    condition     = var.security_group_ids == null ? true : length(var.security_group_ids) >= 1 && length(var.security_group_ids) <= 5 && alltrue([for it in var.security_group_ids : can(regex("^sg-[0-9a-z]+$", it))])
    error_message = "security_group_ids must be 1 to 5 ids such as sg-0123abcd."
  }
}

variable "endpoint" {
  description = "The EKS API server's URL, for a function that cannot reach DescribeCluster. It needs certificate_authority."
  type        = string
  default     = null

  validation {
    condition     = var.endpoint == null ? true : can(regex("^(?i:https)://[^\\s/]\\S*$", var.endpoint))
    error_message = "endpoint must be the API server's https:// URL."
  }
}

variable "certificate_authority" {
  description = "The cluster's CA certificate, in base64."
  type        = string
  default     = null

  validation {
    condition     = var.certificate_authority == null ? true : strcontains(try(base64decode(var.certificate_authority), var.certificate_authority), "-----BEGIN CERTIFICATE-----")
    error_message = "certificate_authority must be the cluster's CA certificate in base64, as in a kubeconfig's certificate-authority-data."
  }
}

variable "kubeconfig_secret" {
  description = "For a cluster that is not on EKS: the name or ARN of a secret that holds its kubeconfig."
  type        = string
  default     = null

  validation {
    condition     = var.kubeconfig_secret == null ? true : can(regex("^[\\w/+=.@:-]+$", var.kubeconfig_secret))
    error_message = "kubeconfig_secret must be the name or ARN of a secret in Secrets Manager."
  }
}

variable "memory_mb" {
  description = "The collector's memory. Its share of a CPU grows with it."
  type        = number
  default     = 1024
  nullable    = false

  validation {
    condition     = var.memory_mb == floor(var.memory_mb) && var.memory_mb >= 256 && var.memory_mb <= 10240
    error_message = "memory_mb must be a whole number from 256 to 10240."
  }
}

variable "timeout" {
  description = "The collector's timeout, from 10s to 15m."
  type        = string
  default     = "2m"
  nullable    = false

  validation {
    condition     = can(regex("^(\\d+(\\.\\d+)?[smhdw])+$", var.timeout))
    error_message = "timeout must be a duration such as 90s or 2m."
  }
}

# The archive

variable "bucket_name" {
  description = "An existing bucket to use. Without keep_bucket_policy, its policy is replaced. Its other settings stay."
  type        = string
  default     = null

  validation {
    condition     = var.bucket_name == null ? true : can(regex(local.shared.patterns.bucket, var.bucket_name))
    error_message = "bucket_name must be a bucket's name, with no s3:// and no path."
  }
}

variable "keep_bucket_policy" {
  description = "Leaves the policy of bucket_name to its owner, who adds the output bucket_policy_statements."
  type        = bool
  default     = false
  nullable    = false
}

variable "redactors" {
  description = "The ARNs of roles or users that the bucket's policy lets rewrite the log, for redact."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for it in var.redactors : can(regex("^arn:[\\w-]+:iam::\\d{12}:(role|user)/[\\w+=,.@/*-]+$", it)) && !can(regex(":(role|user)/\\*$", it))])
    error_message = "redactors must be ARNs of IAM roles or users, such as arn:aws:iam::111111111111:role/Admin. A session's ARN will not do."
  }
}

variable "retention_days" {
  description = "After how many days batches are deleted. By default, never."
  type        = number
  default     = null

  validation {
    condition     = var.retention_days == null ? true : var.retention_days == floor(var.retention_days) && var.retention_days >= 1
    error_message = "retention_days must be a whole number of days, 1 or more."
  }
}

variable "first_day" {
  description = "The first day that Athena looks at, as YYYY-MM-DD. Compaction moves it back to reach older imports."
  type        = string
  default     = null

  validation {
    condition     = var.first_day == null ? true : can(timeadd("${var.first_day}T00:00:00Z", "0s"))
    error_message = "first_day must be a day, such as 2026-01-01."
  }
}

variable "extra_clusters" {
  description = "More clusters for Athena's tables. Compaction adds those that it finds in the bucket."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for it in var.extra_clusters : can(regex(local.shared.patterns.cluster, it))])
    error_message = "extra_clusters must be names of clusters."
  }
}

variable "compact" {
  description = "Whether a function writes each closed day as Parquet, and keeps Athena's tables in step with the bucket."
  type        = bool
  default     = true
  nullable    = false
}

variable "scan_limit_gb" {
  description = "Athena cancels a query that scans more than this."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = var.scan_limit_gb >= 0.01 && var.scan_limit_gb <= 1000000
    error_message = "scan_limit_gb must be a number from 0.01 to 1000000."
  }
}

# The archive's routes

variable "routes" {
  description = "Where to send alerts and records: the path of a YAML file, or the routes themselves."
  type        = any
  default     = null

  validation {
    condition     = var.routes == null ? true : try(trimspace(file(var.routes)) != "", can(keys(var.routes)))
    error_message = "routes must be the path of a routes file that is not empty, or the routes."
  }
}

variable "routes_environment" {
  description = "The forwarder's variables: those that the routes name, and any such as HTTPS_PROXY. Not for credentials."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for name in keys(var.routes_environment) : can(regex("^[A-Za-z]\\w+$", name)) && !startswith(name, "KUBE_LOGBOOK_")])
    error_message = "routes_environment must be variables, such as HTTPS_PROXY, and none of kube-logbook's own."
  }
}

variable "routes_memory_mb" {
  description = "The forwarder's memory."
  type        = number
  default     = 1024
  nullable    = false

  validation {
    condition     = var.routes_memory_mb == floor(var.routes_memory_mb) && var.routes_memory_mb >= 256 && var.routes_memory_mb <= 10240
    error_message = "routes_memory_mb must be a whole number from 256 to 10240."
  }
}

variable "routes_vpc_id" {
  description = "For a destination that only a VPC reaches. It needs routes_subnet_ids and routes_security_group_ids."
  type        = string
  default     = null

  validation {
    condition     = var.routes_vpc_id == null ? true : can(regex("^vpc-[0-9a-z]+$", var.routes_vpc_id))
    error_message = "routes_vpc_id must be an id such as vpc-0123abcd."
  }
}

variable "routes_subnet_ids" {
  description = "Private subnets of routes_vpc_id."
  type        = list(string)
  default     = null

  validation {
    condition     = var.routes_subnet_ids == null ? true : length(var.routes_subnet_ids) >= 1 && length(var.routes_subnet_ids) <= 16 && alltrue([for it in var.routes_subnet_ids : can(regex("^subnet-[0-9a-z]+$", it))])
    error_message = "routes_subnet_ids must be 1 to 16 ids such as subnet-0123abcd."
  }
}

variable "routes_security_group_ids" {
  description = "Security groups that the destinations let in."
  type        = list(string)
  default     = null

  validation {
    condition     = var.routes_security_group_ids == null ? true : length(var.routes_security_group_ids) >= 1 && length(var.routes_security_group_ids) <= 5 && alltrue([for it in var.routes_security_group_ids : can(regex("^sg-[0-9a-z]+$", it))])
    error_message = "routes_security_group_ids must be 1 to 5 ids such as sg-0123abcd."
  }
}

# For all of it

variable "alarm_email" {
  description = "An address that gets each alarm and each recovery, once it has confirmed its subscription."
  type        = string
  default     = null

  validation {
    condition     = var.alarm_email == null ? true : can(regex("^[\\w'+.-]+@([A-Za-z0-9][A-Za-z0-9-]*\\.)+[A-Za-z]{2,}$", var.alarm_email))
    error_message = "alarm_email must be one email address."
  }
}

variable "alarm_topic_arn" {
  description = "An existing SNS topic that gets each alarm and each recovery."
  type        = string
  default     = null

  validation {
    condition     = var.alarm_topic_arn == null ? true : can(regex("^arn:[\\w-]+:sns:[\\w-]+:\\d{12}:[\\w-]+$", var.alarm_topic_arn))
    error_message = "alarm_topic_arn must be the ARN of a standard SNS topic."
  }
}

variable "kms_key_arn" {
  description = "A customer-managed key for all that takes one. Its policy needs the output key_policy_statements."
  type        = string
  default     = null

  validation {
    condition     = var.kms_key_arn == null ? true : can(regex("^arn:[\\w-]+:kms:[\\w-]+:\\d{12}:key/([0-9a-f-]{36}|mrk-[0-9a-f]{32})$", var.kms_key_arn))
    error_message = "kms_key_arn must be the ARN of a KMS key, not an alias or an id. \"aws kms describe-key\" shows it."
  }
}

variable "permissions_boundary" {
  description = "The boundary of every role: the name or the ARN of a policy."
  type        = string
  default     = null

  validation {
    condition     = var.permissions_boundary == null ? true : can(regex("^(arn:[\\w-]+:iam::(\\d{12}|aws):policy/)?[\\w+=,.@-][\\w+=,.@/-]*$", var.permissions_boundary))
    error_message = "permissions_boundary must be the name or the ARN of an IAM policy."
  }
}

variable "tags" {
  description = "Tags for everything that takes them."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition = length(var.tags) <= 50 && alltrue([
      for key, value in var.tags :
      can(regex("^[\\p{L}\\p{N} _.:/=+@-]{1,128}$", key)) && can(regex("^[\\p{L}\\p{N} _.:/=+@-]{0,256}$", value)) && !startswith(lower(key), "aws:")
    ])
    error_message = "tags must be up to 50 pairs. Keys and values take letters, digits, spaces and _ . : / = + - @, and aws: starts no key."
  }
}
