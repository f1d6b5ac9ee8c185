# The archive's bucket and table, which outlive a destroy.

locals {
  makes_bucket = local.has_archive && var.bucket_name == null

  # Compaction removes the file of a day that has expired. Without it, the bucket must, or Events would outlive retention.
  expiring = var.retention_days == null ? [] : var.compact ? ["events"] : ["events", "days"]

  # A rewrite restarts an object's age. So it is tagged with the days that it has left, and each value has a rule.
  days_left_step = ceil(coalesce(var.retention_days, 1) / local.shared.days_left.max_rules)
  days_left      = range(local.days_left_step, coalesce(var.retention_days, 1), local.days_left_step)

  deny_all  = { Effect = "Deny", Principal = { AWS = "*" } }
  deny_puts = merge(local.deny_all, { Action = "s3:PutObject", Resource = local.objects.events })
  tls_only  = merge(local.deny_all, { Action = "s3:*", Condition = { Bool = { "aws:SecureTransport" = "false" } } })

  # Only redactors may replace an object of the log, and even they cannot put with no condition.
  bucket_statements = concat(
    [
      merge(local.tls_only, { Sid = "TlsOnly", Resource = [local.bucket_arn, "${local.bucket_arn}/*"] }),
      merge(local.deny_puts, {
        Sid = "BatchesAreWrittenOnce"
        Condition = merge(
          { Null = { "s3:if-none-match" = "true" } },
          length(var.redactors) > 0 ? { ArnNotLike = { "aws:PrincipalArn" = var.redactors } } : {},
        )
      }),
    ],
    length(var.redactors) == 0 ? [] : [
      merge(local.deny_puts, {
        Sid       = "PutsHaveACondition"
        Condition = { Null = { "s3:if-none-match" = "true", "s3:if-match" = "true" } }
      }),
    ],
  )
}

resource "aws_s3_bucket" "archive" {
  count = local.makes_bucket ? 1 : 0

  bucket = "kube-logbook-${local.unique}"
  tags   = var.tags

  depends_on = [terraform_data.checks]

  lifecycle {
    # A new name for the deployment must not start it on an empty archive.
    ignore_changes = [bucket]
  }
}

resource "aws_s3_bucket_public_access_block" "archive" {
  count = length(aws_s3_bucket.archive)

  bucket                  = aws_s3_bucket.archive[0].bucket
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_server_side_encryption_configuration" "archive" {
  count = length(aws_s3_bucket.archive)

  bucket = aws_s3_bucket.archive[0].bucket

  rule {
    # With no bucket key, each of a month's 43,000 batches would cost a KMS request whenever it is read.
    bucket_key_enabled = var.kms_key_arn != null

    apply_server_side_encryption_by_default {
      sse_algorithm     = var.kms_key_arn == null ? "AES256" : "aws:kms"
      kms_master_key_id = var.kms_key_arn
    }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "archive" {
  count = length(aws_s3_bucket.archive)

  bucket = aws_s3_bucket.archive[0].bucket

  dynamic "rule" {
    for_each = local.expiring
    content {
      id     = "expire-${rule.value}"
      status = "Enabled"
      filter {
        prefix = local.shared.prefixes[rule.value]
      }
      expiration {
        days = var.retention_days
      }
    }
  }

  dynamic "rule" {
    for_each = local.days_left
    content {
      id     = "days-left-${rule.value}"
      status = "Enabled"
      filter {
        tag {
          key   = local.shared.days_left.tag
          value = rule.value
        }
      }
      expiration {
        days = rule.value
      }
    }
  }

  # A function that is killed cannot abort its upload, whose parts are billed and show in no listing.
  rule {
    id     = "discard-parts"
    status = "Enabled"
    filter {}
    abort_incomplete_multipart_upload {
      days_after_initiation = 1
    }
  }
}

resource "aws_s3_bucket_policy" "archive" {
  count = local.has_archive && !var.keep_bucket_policy ? 1 : 0

  bucket = local.bucket
  policy = jsonencode({ Version = "2012-10-17", Statement = local.bucket_statements })

  # S3 can refuse the two at once.
  depends_on = [terraform_data.checks, aws_s3_bucket_public_access_block.archive]
}

resource "aws_dynamodb_table" "checkpoints" {
  count = local.has_archive ? 1 : 0

  name                        = "KubeLogbook-${local.unique}"
  hash_key                    = "cluster"
  billing_mode                = "PAY_PER_REQUEST"
  deletion_protection_enabled = true
  tags                        = var.tags

  attribute {
    name = "cluster"
    type = "S"
  }

  point_in_time_recovery {
    enabled = true
  }

  server_side_encryption {
    enabled     = var.kms_key_arn != null
    kms_key_arn = var.kms_key_arn
  }

  # A destroy goes against this order, and DynamoDB refuses it here. So the bucket keeps all its settings too.
  depends_on = [
    aws_s3_bucket_lifecycle_configuration.archive,
    aws_s3_bucket_policy.archive,
    aws_s3_bucket_public_access_block.archive,
    aws_s3_bucket_server_side_encryption_configuration.archive,
  ]

  lifecycle {
    ignore_changes = [name]
  }
}
