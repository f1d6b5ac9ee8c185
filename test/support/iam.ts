// Enough of IAM's evaluation for the policies that the stack writes. An operator that it does not know throws.
const like = (pattern, value) =>
  new RegExp(
    `^${pattern
      .replace(/[.+^${}()|[\]\\]/g, '\\$&')
      .replaceAll('*', '.*')
      .replaceAll('?', '.')}$`,
  ).test(value);

const OPERATORS = {
  StringLike: (patterns, value) => value !== undefined && patterns.some((pattern) => like(pattern, value)),
  ArnLike: (patterns, value) => OPERATORS.StringLike(patterns, value),
  ArnNotLike: (patterns, value) => !OPERATORS.StringLike(patterns, value),
  StringEquals: (wanted, value) => wanted.includes(value),
  ArnEquals: (patterns, value) => OPERATORS.StringLike(patterns, value),
  Bool: (wanted, value) => wanted.includes(value),
  Null: ([wanted], value) => String(value === undefined) === wanted,
  'ForAllValues:StringEquals': (allowed, values = []) => values.every((value) => allowed.includes(value)),
  'ForAllValues:StringLike': (patterns, values = []) => values.every((value) => OPERATORS.StringLike(patterns, value)),
};

function applies({ Action, Resource = '*', Condition = {} }, { action, resource, context = {} }) {
  return (
    [Action].flat().some((pattern) => like(pattern, action)) &&
    [Resource].flat().some((pattern) => like(pattern, resource)) &&
    Object.entries(Condition).every(([operator, tests]) =>
      Object.entries(tests).every(([key, wanted]) => OPERATORS[operator]([wanted].flat(), context[key])),
    )
  );
}

/** Within one account, for statements that are all about the caller. */
export function isAllowed(statements, access) {
  const effects = statements.filter((it) => applies(it, access)).map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}

export const ADMINISTRATOR = [{ Effect: 'Allow', Action: '*', Resource: '*' }];

/**
 * Judges a caller's policy and a resource's together. `caller` is `{arn, statements}` or `{service}`, and `resource` is
 * `{account, statements}`. Across accounts both must allow. So must a key's and a role's policy within one.
 */
export function isAllowedBetween(caller, resource, request) {
  const account = caller.arn?.split(':')[4];
  const access = { ...request, context: { 'aws:PrincipalArn': caller.arn, ...request.context } };
  const names = ({ Principal }, ...who) =>
    [Principal.AWS, Principal.Service].flat().some((it) => it && who.includes(it));
  const theirs = resource.statements.filter(
    (it) => names(it, '*', caller.service, caller.arn, `arn:aws:iam::${account}:root`) && applies(it, access),
  );
  const own = (caller.statements ?? []).filter((it) => applies(it, access));
  if ([...theirs, ...own].some(({ Effect }) => Effect === 'Deny')) return false;
  if (caller.service) return theirs.length > 0;
  if (account !== resource.account) return own.length > 0 && theirs.length > 0;
  if (theirs.some((it) => names(it, caller.arn))) return true;
  return own.length > 0 && (theirs.length > 0 || !/^(kms|sts):/.test(request.action));
}

const OF_BUCKET = {
  versions: 's3:ListBucketVersions',
  versioning: 's3:GetBucketVersioning',
  lifecycle: 's3:GetLifecycleConfiguration',
};

/** What a request was signed for, and with which key. */
export function scopeOf({ authorization }) {
  const [, key, region, service] = /Credential=([^/]+)\/\d+\/([\w-]+)\/([\w-]+)\/aws4_request/.exec(authorization);
  return { key, region, service };
}

/** What IAM would be asked about a request that went to AWS. */
export function accessOf({ method, url, query, headers, body }, account = '123456789012') {
  const { service, region } = scopeOf(headers);
  const arn = (resource) => `arn:aws:${service}:${region}:${account}:${resource}`;
  if (service === 'eks') {
    const [, name] = /^GET \/clusters\/([^/]+)$/.exec(`${method} ${url.pathname}`);
    return { action: 'eks:DescribeCluster', resource: arn(`cluster/${name}`) };
  }
  if (service === 's3') {
    const resource = `arn:aws:s3:::${decodeURIComponent(url.pathname).replace(/^\/|\/$/g, '')}`;
    if (query.has('list-type'))
      return { action: 's3:ListBucket', resource, context: { 's3:prefix': query.get('prefix') } };
    const [, ofBucket] = Object.entries(OF_BUCKET).find(([name]) => query.has(name)) ?? [];
    if (ofBucket) return { action: ofBucket, resource };
    const action =
      { GET: 's3:GetObject', HEAD: 's3:GetObject', PUT: 's3:PutObject', DELETE: 's3:DeleteObject' }[method] ?? method;
    const context = { 's3:if-none-match': headers['if-none-match'], 's3:if-match': headers['if-match'] };
    return { action: query.has('versionId') ? `${action}Version` : action, resource, context };
  }
  const action = `${service}:${headers['x-amz-target'].split('.')[1]}`;
  const { TableName, Key, Item, SecretId, DatabaseName, Name, TableInput, WorkGroup } = JSON.parse(body);
  if (service === 'athena') return { action, resource: arn(`workgroup/${WorkGroup}`) };
  if (service === 'glue') return { action, resource: arn(`table/${DatabaseName}/${Name ?? TableInput.Name}`) };
  if (service === 'secretsmanager') return { action, resource: arn(`secret:${SecretId}-AbCdEf`) };
  const resource = TableName.startsWith('arn:') ? TableName : `arn:${TableName}`;
  return { action, resource, context: { 'dynamodb:LeadingKeys': [(Key ?? Item)?.cluster.S] } };
}
