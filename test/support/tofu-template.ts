// A plan's resources, spelt as CloudFormation's.

/** Without what is unset or empty, which the two spell in many ways. */
export function pruned(value) {
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, pruned(item)])
    .filter(([, item]) => item !== undefined && item !== '');
  if (entries.length === 0) return undefined;
  return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
}

const pascalCase = (key) => key.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());

/** These attributes, whose names differ only in case. */
const same = (it, ...keys) => Object.fromEntries(keys.map((key) => [pascalCase(key), it?.[key]]));

const pairs = (map, name) => Object.entries(map ?? {}).map(([key, Value]) => ({ [name]: key, Value }));
const tagsOf = ({ tags }) => ({ Tags: pairs(tags, 'Key') });
const columnsOf = (columns) => columns.map((it) => same(it, 'name', 'type', 'comment'));

function lifecycleRule({ status, filter: [filter], expiration, abort_incomplete_multipart_upload: [abort] }) {
  return {
    Status: pascalCase(status),
    Prefix: filter.prefix,
    TagFilters: filter.tag.map((it) => same(it, 'key', 'value')),
    ExpirationInDays: expiration[0]?.days,
    AbortIncompleteMultipartUpload: same(abort, 'days_after_initiation'),
  };
}

/** By Terraform's type: CloudFormation's, and its properties. `part` finds a resource that CloudFormation has as a property. */
const TYPES = {
  aws_s3_bucket: (it, part) => {
    const [encryption] = part('aws_s3_bucket_server_side_encryption_configuration', 'bucket').rule;
    const [{ sse_algorithm, kms_master_key_id }] = encryption.apply_server_side_encryption_by_default;
    const blocks = ['block_public_acls', 'block_public_policy', 'ignore_public_acls', 'restrict_public_buckets'];
    const rule = {
      BucketKeyEnabled: encryption.bucket_key_enabled || undefined,
      ServerSideEncryptionByDefault: { SSEAlgorithm: sse_algorithm, KMSMasterKeyID: kms_master_key_id },
    };
    const properties = {
      BucketEncryption: { ServerSideEncryptionConfiguration: [rule] },
      LifecycleConfiguration: {
        Rules: part('aws_s3_bucket_lifecycle_configuration', 'bucket').rule.map(lifecycleRule),
      },
      PublicAccessBlockConfiguration: same(part('aws_s3_bucket_public_access_block', 'bucket'), ...blocks),
    };
    return ['S3::Bucket', { ...properties, ...tagsOf(it) }];
  },
  aws_s3_bucket_policy: (it) => ['S3::BucketPolicy', { Bucket: it.bucket, PolicyDocument: JSON.parse(it.policy) }],
  aws_dynamodb_table: ({ server_side_encryption: [sse], ...it }) => [
    'DynamoDB::Table',
    {
      AttributeDefinitions: it.attribute.map(({ name, type }) => ({ AttributeName: name, AttributeType: type })),
      BillingMode: it.billing_mode,
      KeySchema: [{ AttributeName: it.hash_key, KeyType: 'HASH' }],
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: it.point_in_time_recovery[0].enabled },
      SSESpecification: sse.enabled ? { SSEEnabled: true, SSEType: 'KMS', KMSMasterKeyId: sse.kms_key_arn } : {},
      ...tagsOf(it),
    },
  ],
  aws_glue_catalog_database: (it) => ['Glue::Database', { DatabaseInput: same(it, 'name', 'description') }],
  aws_glue_catalog_table: ({ storage_descriptor: [storage], ...it }) => [
    'Glue::Table',
    {
      DatabaseName: it.database_name,
      TableInput: {
        ...same(it, 'name', 'description', 'owner', 'table_type', 'parameters'),
        ...same(it, 'view_original_text', 'view_expanded_text'),
        PartitionKeys: columnsOf(it.partition_keys),
        StorageDescriptor: {
          ...same(storage, 'location', 'input_format', 'output_format', 'number_of_buckets'),
          Columns: columnsOf(storage.columns),
          SerdeInfo: same(storage.ser_de_info[0], 'serialization_library', 'parameters'),
        },
      },
    },
  ],
  aws_athena_workgroup: ({ configuration: [given], ...it }) => {
    const [{ output_location, encryption_configuration }] = given.result_configuration;
    const [{ encryption_option, kms_key_arn }] = encryption_configuration;
    const WorkGroupConfiguration = {
      BytesScannedCutoffPerQuery: given.bytes_scanned_cutoff_per_query,
      EnforceWorkGroupConfiguration: given.enforce_workgroup_configuration,
      EngineVersion: same(given.engine_version[0], 'selected_engine_version'),
      ResultConfiguration: {
        OutputLocation: output_location,
        EncryptionConfiguration: { EncryptionOption: encryption_option, KmsKey: kms_key_arn },
      },
    };
    const properties = { Name: it.name, RecursiveDeleteOption: it.force_destroy, WorkGroupConfiguration };
    return ['Athena::WorkGroup', { ...properties, ...tagsOf(it) }];
  },
  aws_athena_named_query: (it) => [
    'Athena::NamedQuery',
    { ...same(it, 'name', 'description', 'database'), QueryString: it.query, WorkGroup: it.workgroup },
  ],
  aws_ssm_parameter: (it) => [
    'SSM::Parameter',
    { ...same(it, 'name', 'description', 'type', 'tier', 'tags'), Value: it.insecure_value },
  ],
  aws_iam_role: (it) => [
    'IAM::Role',
    { AssumeRolePolicyDocument: JSON.parse(it.assume_role_policy), ...same(it, 'permissions_boundary'), ...tagsOf(it) },
  ],
  aws_iam_role_policy: (it) => ['IAM::Policy', { Roles: [it.role], PolicyDocument: JSON.parse(it.policy) }],
  aws_cloudwatch_log_group: (it) => [
    'Logs::LogGroup',
    { ...same(it, 'retention_in_days', 'kms_key_id'), ...tagsOf(it) },
  ],
  aws_lambda_function: (it) => [
    'Lambda::Function',
    {
      ...same(
        it,
        'architectures',
        'description',
        'handler',
        'kms_key_arn',
        'memory_size',
        'role',
        'runtime',
        'timeout',
      ),
      Code: { SourceKMSKeyArn: it.source_kms_key_arn },
      Environment: same(it.environment[0], 'variables'),
      LoggingConfig: { LogGroup: it.logging_config?.[0]?.log_group ?? `/aws/lambda/${it.function_name}` },
      VpcConfig: same(it.vpc_config[0], 'subnet_ids', 'security_group_ids'),
      ...tagsOf(it),
    },
  ],
  aws_lambda_function_event_invoke_config: (it) => [
    'Lambda::EventInvokeConfig',
    {
      ...same(it, 'function_name', 'maximum_event_age_in_seconds', 'maximum_retry_attempts'),
      Qualifier: it.qualifier ?? '$LATEST',
    },
  ],
  aws_scheduler_schedule: ({ target: [target], ...it }) => [
    'Scheduler::Schedule',
    {
      ...same(it, 'description', 'kms_key_arn', 'schedule_expression', 'schedule_expression_timezone', 'state'),
      FlexibleTimeWindow: same(it.flexible_time_window[0], 'mode'),
      Target: {
        ...same(target, 'arn', 'input', 'role_arn'),
        RetryPolicy: same(target.retry_policy[0], 'maximum_event_age_in_seconds', 'maximum_retry_attempts'),
      },
    },
  ],
  aws_cloudwatch_metric_alarm: (it) => [
    'CloudWatch::Alarm',
    {
      ...same(
        it,
        'alarm_name',
        'alarm_description',
        'alarm_actions',
        'namespace',
        'metric_name',
        'statistic',
        'period',
      ),
      ...same(
        it,
        'comparison_operator',
        'threshold',
        'evaluation_periods',
        'datapoints_to_alarm',
        'treat_missing_data',
      ),
      OKActions: it.ok_actions,
      Dimensions: pairs(it.dimensions, 'Name'),
      ...tagsOf(it),
    },
  ],
  aws_cloudwatch_dashboard: (it) => ['CloudWatch::Dashboard', same(it, 'dashboard_name', 'dashboard_body')],
  aws_sns_topic: (it) => ['SNS::Topic', { ...same(it, 'kms_master_key_id'), ...tagsOf(it) }],
  aws_sns_topic_policy: (it) => ['SNS::TopicPolicy', { Topics: [it.arn], PolicyDocument: JSON.parse(it.policy) }],
  aws_sns_topic_subscription: (it) => ['SNS::Subscription', same(it, 'endpoint', 'protocol', 'topic_arn')],
  aws_security_group: (it) => [
    'EC2::SecurityGroup',
    { GroupDescription: it.description, VpcId: it.vpc_id, ...tagsOf(it) },
  ],
  aws_eks_access_entry: (it, part) => {
    const policy = part('aws_eks_access_policy_association', 'principal_arn');
    const AccessPolicies = [
      { PolicyArn: policy?.policy_arn, AccessScope: same(policy?.access_scope[0], 'type', 'namespaces') },
    ];
    const properties = same(it, 'cluster_name', 'principal_arn', 'type', 'kubernetes_groups');
    return ['EKS::AccessEntry', { ...properties, AccessPolicies, ...tagsOf(it) }];
  },
};

/** Each as its type and its properties. One that CloudFormation has no place for keeps Terraform's type. */
export function asCloudFormation(resources) {
  const parts = new Set();
  const converted = resources
    .filter(({ type }) => type in TYPES)
    .map(({ type, values }) =>
      TYPES[type](values, (partType, key) => {
        const part = resources.find((it) => it.type === partType && it.values[key] === values[key]);
        parts.add(part);
        return part?.values;
      }),
    );
  const others = resources.filter((it) => !(it.type in TYPES) && !parts.has(it) && it.type !== 'terraform_data');
  return [...converted, ...others.map(({ type, values }) => [type, values])];
}
