locals {
  keys = compact([var.owner.key_arn])

  # CloudWatch Logs asks as much of its caller as of itself.
  key_uses = [
    { actions = ["kms:Decrypt", "kms:GenerateDataKey"], services = ["s3", "dynamodb", "secretsmanager", "sns"] },
    { actions = var.owner.key_use, services = ["logs"] },
  ]

  interfaces = {
    Action = [
      "ec2:CreateNetworkInterface",
      "ec2:DescribeNetworkInterfaces",
      "ec2:DescribeSubnets",
      "ec2:DeleteNetworkInterface",
      "ec2:AssignPrivateIpAddresses",
      "ec2:UnassignPrivateIpAddresses",
    ]
    Resource = ["*"]
  }

  # Lambda itself manages the network interfaces with this role. The function's code is denied the same actions.
  in_vpc = [
    local.interfaces,
    merge(local.interfaces, {
      Effect    = "Deny"
      Condition = { ArnLike = { "lambda:SourceFunctionArn" = "arn:*:lambda:*:*:function:*" } }
    }),
  ]

  rights = concat(
    [{
      Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = ["arn:${var.owner.partition}:logs:${var.owner.region}:${var.owner.account}:log-group:${aws_cloudwatch_log_group.this.name}:*"]
    }],
    [for use in local.key_uses : {
      Action   = use.actions
      Resource = local.keys
      Condition = {
        StringEquals = { "kms:ViaService" = [for service in use.services : "${service}.${var.owner.region}.amazonaws.com"] }
      }
    }],
    [for right in local.in_vpc : right if var.subnet_ids != null],
    var.rights,
  )
}

resource "aws_iam_role" "function" {
  name                 = local.name
  permissions_boundary = var.owner.boundary_arn
  tags                 = var.owner.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "function" {
  name = "kube-logbook"
  role = aws_iam_role.function.name

  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for right in local.rights : merge({ Effect = "Allow" }, right) if length(right.Resource) > 0]
  })
}

resource "aws_iam_role" "schedule" {
  name                 = "${local.name}-run"
  permissions_boundary = var.owner.boundary_arn
  tags                 = var.owner.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "scheduler.amazonaws.com" }
      Condition = { StringEquals = { "aws:SourceAccount" = var.owner.account } }
    }]
  })
}

resource "aws_iam_role_policy" "schedule" {
  name = "kube-logbook"
  role = aws_iam_role.schedule.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [{ Effect = "Allow", Action = "lambda:InvokeFunction", Resource = [local.function_arn, "${local.function_arn}:*"] }],
      [for key in local.keys : { Effect = "Allow", Action = "kms:Decrypt", Resource = [key] }],
    )
  })
}
