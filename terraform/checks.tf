# The rules that span several variables. All that is made waits for them, so one that a plan cannot judge yet, for a
# value from another resource, still stops the apply. OpenTofu does not say which use of a module failed, so each does.

locals {
  collector_settings = [for name, is_set in {
    archive_bucket    = var.archive_bucket != null
    eks_name          = var.eks_name != null
    namespace         = var.namespace != null
    event_ttl         = var.event_ttl != null
    rules             = var.rules != null
    enrich            = var.enrich != null
    labels            = var.labels != null
    access            = var.access != null
    vpc_id            = var.vpc_id != null
    endpoint          = var.endpoint != null
    kubeconfig_secret = var.kubeconfig_secret != null
    interval          = var.interval != "1m"
    mode              = var.mode != "list"
    start_from        = var.start_from != "oldest"
    dashboard         = var.dashboard
    memory_mb         = var.memory_mb != 1024
    timeout           = var.timeout != "2m"
  } : name if is_set]

  archive_settings = [for name, is_set in {
    bucket_name    = var.bucket_name != null
    retention_days = var.retention_days != null
    first_day      = var.first_day != null
    routes         = var.routes != null
    redactors      = length(var.redactors) > 0
    extra_clusters = length(var.extra_clusters) > 0
    compact        = !var.compact
    scan_limit_gb  = var.scan_limit_gb != 10
  } : name if is_set]

  routes_settings = [for name, is_set in {
    routes_environment = length(var.routes_environment) > 0
    routes_memory_mb   = var.routes_memory_mb != 1024
    routes_vpc_id      = var.routes_vpc_id != null
  } : name if is_set]

  unknown_rules     = setsubtract(try(keys(local.rules), ["its top level"]), ["include", "exclude", "redact", "defaultRedaction"])
  exposed_variables = [for name, text in var.routes_environment : name if can(regex(local.url_with_login, text))]
}

resource "terraform_data" "checks" {
  lifecycle {
    precondition {
      condition     = (var.cluster == null) != (var.archive == null)
      error_message = "${local.name}: set one of cluster and archive: cluster = \"prod\", or for an archive with no collector, archive = \"fleet\"."
    }

    precondition {
      condition     = local.has_collector || length(local.collector_settings) == 0
      error_message = "${local.name}: archive makes no collector, so it cannot take ${join(", ", local.collector_settings)}. Use the module again for each cluster, with archive_bucket and archive_table."
    }

    precondition {
      condition     = (var.archive_bucket == null) == (var.archive_table == null)
      error_message = "${local.name}: archive_bucket and archive_table go together. The archive's outputs have both."
    }

    precondition {
      condition     = local.has_archive || length(local.archive_settings) == 0
      error_message = "${local.name}: with archive_bucket there is no archive here, so it cannot take ${join(", ", local.archive_settings)}. Set that on the archive."
    }

    precondition {
      condition     = local.seconds.interval % 60 == 0 && local.seconds.interval >= 60 && local.seconds.interval <= 86400
      error_message = "${local.name}: interval must be whole minutes up to a day, such as 1m or 5m."
    }

    precondition {
      condition     = local.seconds.timeout % 1 == 0 && local.seconds.timeout >= 10 && local.seconds.timeout <= 900
      error_message = "${local.name}: timeout must be whole seconds from 10s to 15m."
    }

    precondition {
      condition     = local.seconds.event_ttl <= 24 * 86400
      error_message = "${local.name}: event_ttl must be 24d or less."
    }

    precondition {
      condition     = var.mode == "list" || local.seconds.interval <= 120
      error_message = "${local.name}: interval is ${var.interval}, but follow mode needs a run every 2m or less, before etcd forgets its history. Shorten it, or set mode to list."
    }

    precondition {
      condition     = local.seconds.interval <= local.seconds.event_ttl / 2
      error_message = "${local.name}: interval is ${var.interval}, over half the Event TTL: one failed run would lose Events. Shorten it, or set event_ttl if the cluster keeps Events for longer."
    }

    precondition {
      condition     = var.enrich != false || var.labels == null
      error_message = "${local.name}: labels needs look-ups, but enrich is false. Remove one of them."
    }

    precondition {
      condition     = (var.endpoint == null) == (var.certificate_authority == null)
      error_message = "${local.name}: endpoint and certificate_authority go together. Set both, or neither to have EKS asked for them."
    }

    precondition {
      condition     = var.kubeconfig_secret == null || (var.endpoint == null && var.eks_name == null && local.access == "none")
      error_message = "${local.name}: kubeconfig_secret is for a cluster that is not on EKS. Remove it, or remove endpoint, eks_name and access."
    }

    precondition {
      condition     = (var.vpc_id == null) == (var.subnet_ids == null) && (var.security_group_ids == null || var.subnet_ids != null)
      error_message = "${local.name}: a function in a VPC needs both vpc_id and subnet_ids."
    }

    precondition {
      condition     = length(distinct([var.routes_vpc_id == null, var.routes_subnet_ids == null, var.routes_security_group_ids == null])) == 1
      error_message = "${local.name}: in a VPC, the routes need all of routes_vpc_id, routes_subnet_ids and routes_security_group_ids."
    }

    precondition {
      condition     = var.routes != null || length(local.routes_settings) == 0
      error_message = "${local.name}: routes is missing. Add it, or remove ${join(", ", local.routes_settings)}."
    }

    precondition {
      condition     = var.bucket_name == null || var.retention_days == null
      error_message = "${local.name}: retention_days cannot be set on the existing bucket in bucket_name, which keeps the lifecycle rule that it has. Remove retention_days."
    }

    precondition {
      condition     = var.bucket_name != null || !var.keep_bucket_policy
      error_message = "${local.name}: keep_bucket_policy is for an existing bucket. Add bucket_name, or remove keep_bucket_policy."
    }

    precondition {
      condition     = timecmp("${local.first_day}T00:00:00Z", plantimestamp()) <= 0
      error_message = "${local.name}: first_day must be a past or present day."
    }

    precondition {
      condition     = try(split(":", var.kms_key_arn)[3], local.region) == local.region
      error_message = "${local.name}: kms_key_arn is in another region than the provider, which is in ${local.region}. A key serves only its own region."
    }

    precondition {
      condition     = contains([local.account, "aws"], try(split(":", local.boundary_arn)[4], "aws"))
      error_message = "${local.name}: permissions_boundary is a policy of another account than ${local.account}. Give the policy's name alone, which serves in each account."
    }

    precondition {
      condition     = length(local.unknown_rules) == 0
      error_message = "${local.name}: ${local.sources.rules} takes only include, exclude, redact and defaultRedaction. Correct ${join(", ", local.unknown_rules)}."
    }

    precondition {
      condition     = var.routes == null || try(join(" ", keys(local.routes)), "") == "destinations routes"
      error_message = "${local.name}: ${local.sources.routes} must have destinations and routes, and nothing else."
    }

    precondition {
      condition     = length(local.misspelt_destinations) == 0
      error_message = "${local.name}: ${local.sources.routes}: ${join(", ", local.misspelt_destinations)} is unknown. docs/routes.md has each type and its fields."
    }

    precondition {
      condition     = length(local.plain_credentials) == 0
      error_message = "${local.name}: ${local.sources.routes}: ${join(", ", local.plain_credentials)} is a credential in plain text, which all who can see the function or the state could read. Store it in Secrets Manager, and write { secret: NAME }."
    }

    precondition {
      condition     = length(local.exposed_variables) == 0
      error_message = "${local.name}: routes_environment: ${join(", ", local.exposed_variables)} holds a credential in its URL, which all who can see the function or the state could read."
    }

    precondition {
      condition     = length(local.unset_variables) == 0
      error_message = "${local.name}: ${local.sources.routes}: ${join(", ", local.unset_variables)} is to come from a variable that the function lacks. Write { secret: NAME }, or if it is no credential, set it in routes_environment."
    }

    precondition {
      condition     = length(local.misnamed_resources) == 0
      error_message = "${local.name}: ${local.sources.routes}: ${join(", ", local.misnamed_resources)} must name one secret, log group or region, or be the ARN of one topic."
    }
  }
}
