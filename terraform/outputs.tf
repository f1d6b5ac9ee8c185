locals {
  manifests = [
    for part in local.enriches ? ["base", "enrich"] : ["base"] :
    "${dirname(path.module)}/${local.shared.manifests[var.namespace == null ? "cluster" : "namespace"][part]}"
  ]
}

output "apply_rbac" {
  description = "Run this once against the cluster. Null where no manifest is needed."
  value = !local.has_collector || local.access == "view-policy" ? null : join(" ", compact(concat(
    [
      var.kubeconfig_secret == null ? "aws eks update-kubeconfig --region ${local.region} --name ${local.eks_name} &&" : "",
      "kubectl apply",
      var.namespace == null ? "" : "-n ${var.namespace}",
    ],
    [for path in local.manifests : can(regex("^[\\w./-]+$", path)) ? "-f ${path}" : "-f \"${path}\""],
  )))
}

output "doctor" {
  description = "Proves the deployment, a few minutes after the apply."
  value       = "AWS_REGION=${local.region} kube-logbook doctor --from ${local.name}"
}

output "archive_bucket" {
  description = "The archive's bucket, for the variable of that name in another collector."
  value       = local.bucket
}

output "archive_table" {
  description = "The ARN of the archive's table, for the variable of that name in another collector."
  value       = local.table_arn
}

output "workgroup" {
  description = "The Athena workgroup."
  value       = one(aws_athena_workgroup.this[*].name)
}

output "database" {
  description = "The Athena database."
  value       = one(aws_glue_catalog_database.this[*].name)
}

output "role_arn" {
  description = "The collector's role. With access = \"none\" on EKS, map it to the group kube-logbook."
  value       = one(module.collect[*].role_arn)
}

output "security_group_id" {
  description = "The collector's new security group. Allow it in the API server's, on its port."
  value       = one(aws_security_group.collector[*].id)
}

output "bucket_policy_statements" {
  description = "With keep_bucket_policy, add these to the bucket's policy. In JSON."
  value       = var.keep_bucket_policy ? jsonencode(local.bucket_statements) : null
}

# It does not read kms_key_arn, so the key's own policy can be made from it.
output "key_policy_statements" {
  description = "What the policy of kms_key_arn must have before the apply. In JSON."
  value = jsonencode([
    for statement in concat(
      [
        { Principal = { AWS = "arn:${local.partition}:iam::${local.account}:root" }, Action = concat(local.key_use, ["kms:CreateGrant"]) },
        {
          Principal = { Service = "logs.${local.region}.amazonaws.com" }
          Action    = local.key_use
          Condition = { ArnLike = { "kms:EncryptionContext:aws:logs:arn" = "arn:${local.partition}:logs:${local.here}:log-group:*" } }
        },
        {
          Principal = { Service = "lambda.amazonaws.com" }
          Action    = ["kms:GenerateDataKey", "kms:Decrypt"]
          Condition = { StringLike = { "kms:EncryptionContext:aws:lambda:FunctionArn" = "arn:${local.partition}:lambda:${local.here}:function:*" } }
        },
      ],
      var.alarm_email == null ? [] : [{
        Principal = { Service = "cloudwatch.amazonaws.com" }
        Action    = ["kms:GenerateDataKey*", "kms:Decrypt"]
        Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
      }],
    ) : merge({ Effect = "Allow", Resource = "*" }, statement)
  ])
}
