# The Athena workgroup, with its saved queries and a bucket for its results.

# A bucket of its own, so that readers of the archive need no right to write to it.
resource "aws_s3_bucket" "results" {
  count = local.has_archive ? 1 : 0

  bucket        = "kube-logbook-${local.unique}-results"
  force_destroy = true
  tags          = var.tags

  depends_on = [terraform_data.checks]
}

resource "aws_s3_bucket_public_access_block" "results" {
  count = length(aws_s3_bucket.results)

  bucket                  = aws_s3_bucket.results[0].bucket
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_server_side_encryption_configuration" "results" {
  count = length(aws_s3_bucket.results)

  bucket = aws_s3_bucket.results[0].bucket

  rule {
    bucket_key_enabled = var.kms_key_arn != null

    apply_server_side_encryption_by_default {
      sse_algorithm     = var.kms_key_arn == null ? "AES256" : "aws:kms"
      kms_master_key_id = var.kms_key_arn
    }
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "results" {
  count = length(aws_s3_bucket.results)

  bucket = aws_s3_bucket.results[0].bucket

  rule {
    id     = "expire"
    status = "Enabled"
    filter {}
    expiration {
      days = 7
    }
    abort_incomplete_multipart_upload {
      days_after_initiation = 1
    }
  }
}

resource "aws_s3_bucket_policy" "results" {
  count = length(aws_s3_bucket.results)

  bucket = aws_s3_bucket_public_access_block.results[0].bucket

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [merge(local.tls_only, {
      Resource = [for suffix in ["", "/*"] : "arn:${local.partition}:s3:::${aws_s3_bucket.results[0].bucket}${suffix}"]
    })]
  })
}

resource "aws_athena_workgroup" "this" {
  count = local.has_archive ? 1 : 0

  name = local.workgroup
  # A workgroup that was used cannot be deleted otherwise.
  force_destroy = true
  tags          = var.tags

  configuration {
    enforce_workgroup_configuration    = true
    publish_cloudwatch_metrics_enabled = false
    bytes_scanned_cutoff_per_query     = floor(var.scan_limit_gb * pow(1024, 3) + 0.5)

    engine_version {
      selected_engine_version = "Athena engine version 3"
    }

    result_configuration {
      output_location = "s3://${aws_s3_bucket.results[0].bucket}/"

      encryption_configuration {
        encryption_option = var.kms_key_arn == null ? "SSE_S3" : "SSE_KMS"
        kms_key_arn       = var.kms_key_arn
      }
    }
  }
}

resource "aws_athena_named_query" "this" {
  for_each = { for query in local.shared.queries : query.name => query if local.has_archive }

  name        = each.key
  description = each.value.description
  query       = each.value.queryString
  database    = aws_glue_catalog_database.this[0].name
  workgroup   = aws_athena_workgroup.this[0].name
}
