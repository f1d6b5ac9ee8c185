# Athena's tables and views. Compaction widens the tables' projections and moves the views, so Terraform ignores what
# they have become, and makes one anew only when what it would write has changed.

locals {
  workgroup = "${local.shared.athena.name_start}${local.slug}"
  database  = replace(local.workgroup, "-", "_")

  tables = { for table in local.shared.tables : table.name => table if local.has_archive }
  views  = { for view in local.shared.views : view.name => view if local.has_archive }

  clusters  = coalesce(join(",", sort(distinct(compact(concat([var.cluster], var.extra_clusters))))), local.shared.athena.no_clusters)
  first_day = coalesce(var.first_day, local.shared.first_day)
}

resource "aws_glue_catalog_database" "this" {
  count = local.has_archive ? 1 : 0

  name        = local.database
  description = "Kubernetes Events, archived by kube-logbook"
  tags        = var.tags

  depends_on = [terraform_data.checks]
}

resource "terraform_data" "projection" {
  triggers_replace = [local.clusters, local.first_day]
}

resource "aws_glue_catalog_table" "table" {
  for_each = local.tables

  database_name = aws_glue_catalog_database.this[0].name
  name          = each.key
  description   = each.value.description
  table_type    = each.value.tableType

  parameters = {
    for name, value in each.value.parameters : name => lookup({
      "projection.cluster.values" = local.clusters
      "projection.dt.range"       = "${local.first_day}${value}"
      "storage.location.template" = "${local.url}${value}"
    }, name, value)
  }

  dynamic "partition_keys" {
    for_each = each.value.partitionKeys
    content {
      name    = partition_keys.value.name
      type    = partition_keys.value.type
      comment = partition_keys.value.comment
    }
  }

  storage_descriptor {
    location          = "${local.url}${each.value.storageDescriptor.location}"
    input_format      = each.value.storageDescriptor.inputFormat
    output_format     = each.value.storageDescriptor.outputFormat
    number_of_buckets = each.value.storageDescriptor.numberOfBuckets

    ser_de_info {
      serialization_library = each.value.storageDescriptor.serdeInfo.serializationLibrary
      parameters            = try(each.value.storageDescriptor.serdeInfo.parameters, null)
    }

    dynamic "columns" {
      for_each = each.value.storageDescriptor.columns
      content {
        name    = columns.value.name
        type    = columns.value.type
        comment = columns.value.comment
      }
    }
  }

  lifecycle {
    ignore_changes       = [parameters["projection.cluster.values"], parameters["projection.dt.range"]]
    replace_triggered_by = [terraform_data.projection]
  }
}

# A view's days are those of one bucket.
resource "terraform_data" "view" {
  for_each = local.views

  triggers_replace = [sha256(jsonencode(each.value)), local.database, local.url, var.compact]
}

resource "aws_glue_catalog_table" "view" {
  for_each = local.views

  database_name      = aws_glue_catalog_database.this[0].name
  name               = each.key
  table_type         = each.value.tableType
  owner              = each.value.owner
  parameters         = merge(each.value.parameters, var.compact ? {} : { (local.shared.athena.uncompacted) = "true" })
  view_original_text = "/* Presto View: ${base64encode(jsonencode(merge(each.value.definition, { schema = local.database })))} */"
  view_expanded_text = each.value.viewExpandedText

  storage_descriptor {
    number_of_buckets = each.value.storageDescriptor.numberOfBuckets

    # The provider would send none for an empty block, and Trino cannot read a table that has none.
    ser_de_info {
      name = each.key
    }

    dynamic "columns" {
      for_each = each.value.storageDescriptor.columns
      content {
        name    = columns.value.name
        type    = columns.value.type
        comment = columns.value.comment
      }
    }
  }

  lifecycle {
    # The saved query that makes a view again changes more than its text.
    ignore_changes       = all
    replace_triggered_by = [terraform_data.view[each.key]]
  }
}
