// needs: moto tofu
// Holds the module's plan to the stack's template, resource by resource, for the same settings.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { CONTEXT_KEYS } from '../../infra/app/context.js';
import { decodeView } from '../../lambda/catalog/projection.js';
import { checkRoutes } from '../../lambda/forward/routes/document.js';
import { checkRules } from '../../lambda/rules/parse.js';
import { blocksOf } from '../support/manual.js';
import { scratchFile } from '../support/scratch.js';
import { startMoto } from '../support/servers/aws.js';
import { forSuite } from '../support/suite.js';
import { synth } from '../support/template.js';
import { snakeCase, tofuProject, variablesOf } from '../support/tofu.js';
import { asCloudFormation, pruned } from '../support/tofu-template.js';

const PLACE = { account: '123456789012', region: 'us-west-2' };
const HERE = `${PLACE.region}:${PLACE.account}`;
const KEY = `arn:aws:kms:${HERE}:key/11111111-2222-3333-4444-555555555555`;

const ROUTES = `# Who hears of what.
destinations:
  chat: { type: slack, url: { secret: slack } } # It was written out here.
  pager: { type: pagerduty, routingKey: { secret: 'arn:aws:secretsmanager:${HERE}:secret:pager', key: key } }
  mail: { type: sns, topicArn: { env: TOPIC } }
  logs: { type: cloudwatch-logs, logGroup: /k8s/events, region: eu-west-1 }
  loki:
    type: otlp
    url: https://loki.example.com/otlp/v1/logs
    headers: { X-Scope-OrgID: platform, Authorization: { secret: loki } }
routes:
  - { name: crashes, include: [{ namespace: 007 }], alert: {}, to: [chat, pager, mail] }
  - { name: all, to: [logs, loki] }
`;

const CASES = {
  defaults: { cluster: 'prod' },
  everything: {
    ...{ cluster: 'Prod.EU', eksName: 'prod', namespace: 'shop', interval: '2m', mode: 'follow', startFrom: 'now' },
    ...{ eventTtl: '1h30m', rules: resolve('examples/rules.yaml'), labels: ['team', 'app.kubernetes.io/*'] },
    ...{
      dashboard: true,
      memoryMb: 2048,
      timeout: '90s',
      vpcId: 'vpc-00000001',
      subnetIds: ['subnet-00000001', 'subnet-00000002'],
    },
    ...{
      securityGroupIds: ['sg-00000001'],
      redactors: [`arn:aws:iam::${PLACE.account}:role/Admin`],
      retentionDays: 400,
    },
    ...{ firstDay: '2025-06-01', extraClusters: ['old', 'Older'], scanLimitGb: 0.7, routesMemoryMb: 512 },
    ...{ routes: scratchFile('routes.yaml', ROUTES), routesEnvironment: { TOPIC: `arn:aws:sns:${HERE}:oncall` } },
    ...{
      routesVpcId: 'vpc-00000002',
      routesSubnetIds: ['subnet-00000003'],
      routesSecurityGroupIds: ['sg-00000002'],
      kmsKeyArn: KEY,
    },
    ...{ alarmEmail: 'sre@example.com', alarmTopicArn: `arn:aws:sns:${HERE}:alarms`, permissionsBoundary: 'Edge' },
    tags: { team: 'platform' },
  },
  archive: { archive: 'fleet', compact: false, retentionDays: 30 },
  member: {
    ...{ cluster: 'edge', archiveBucket: 'fleet', archiveTable: 'arn:aws:dynamodb:eu-west-1:222222222222:table/fleet' },
    ...{
      access: 'view-policy',
      namespace: 'shop',
      interval: '1h',
      eventTtl: '1d',
      endpoint: 'https://eks.example.com',
    },
    ...{ certificateAuthority: '-----BEGIN CERTIFICATE-----\nAA==\n', rules: { exclude: [{ reason: 'Pull*' }] } },
  },
  adopted: {
    cluster: 'lab',
    bucketName: 'old',
    kubeconfigSecret: 'kubeconfig/lab',
    enrich: true,
    rules: scratchFile('rules.yaml', '# None yet.\n'),
  },
  private: {
    ...{ cluster: 'private', bucketName: 'old', keepBucketPolicy: true, access: 'view-policy', interval: '25m' },
    ...{ vpcId: 'vpc-00000001', subnetIds: ['subnet-00000001'] },
  },
};

/** The provider says where, and a plan shows what would be lost. docs/terraform.md names the other two. */
const NOT_VARIABLES = ['account', 'region', 'drop', 'writers', 'roleArn'];

const moto = await forSuite(startMoto());
const uses = Object.fromEntries(Object.entries(CASES).map(([name, context]) => [name, variablesOf(context)]));
const plan = await (await tofuProject(moto, uses)).plan();

const JOBS = { Collector: 'collect', ArchiveCompactor: 'compact', Forwarder: 'forward' };

/** What the module calls each thing that CloudFormation would name, by the start of its logical id. */
function namesIn(resources) {
  const find = (address) => resources.find((it) => it.address.includes(address))?.values ?? {};
  const ofJobs = Object.entries(JOBS).flatMap(([id, job]) => {
    const own = (address) => find(`module.${job}[0].${address}`);
    const [lambda, logs] = [own('aws_lambda_function.').function_name, own('aws_cloudwatch_log_group.').name];
    return [
      [`arn:${id}Function`, `arn:aws:lambda:${HERE}:function:${lambda}`],
      [`arn:${id}Logs`, `arn:aws:logs:${HERE}:log-group:${logs}:*`],
      [`${id}Function`, lambda],
      [`${id}Logs`, logs],
      [`${id}Role`, own('aws_iam_role.function').name],
      [`${id}ScheduleRole`, own('aws_iam_role.schedule').name],
      [`${id}Schedule`, own('aws_scheduler_schedule.').name],
    ];
  });
  return [
    ...ofJobs,
    ['ArchiveBucket', find('aws_s3_bucket.archive').bucket],
    ['ArchiveWorkgroupResults', find('aws_s3_bucket.results').bucket],
    ['ArchiveCheckpoints', find('aws_dynamodb_table.').name],
    ['CollectorAlarmsTopic', find('aws_sns_topic.').name],
    // A plan does not know the id.
    ['arn:CollectorSecurityGroup', ''],
  ];
}

const sorted = (items) => items.toSorted((a, b) => JSON.stringify(a).localeCompare(JSON.stringify(b)));

/** Text that holds a document is compared by what it says. */
const READERS = {
  Value: (text) => (text.startsWith('{') ? JSON.parse(text) : text),
  DashboardBody: JSON.parse,
  ViewOriginalText: decodeView,
  KUBE_LOGBOOK_RULES: (text) => checkRules(text, 'rules'),
  Statement: (statements) =>
    statements.map(({ Sid, ...it }) => ({ ...it, Sid: /^(1|AlarmsPublish)$/.test(Sid) ? '' : Sid })),
};
const ORDERED = ['Columns', 'columns', 'PartitionKeys', 'metrics'];

/** With keys in order, lists sorted where order means nothing, and a list of one as its item, as IAM takes it. */
function canonical(value, isOrdered = false) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((it) => canonical(it, isOrdered));
    if (items.length === 1) return items[0];
    return isOrdered ? items : sorted(items);
  }
  const read = (key) => pruned(READERS[key] ? READERS[key](value[key]) : value[key]);
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, canonical(read(key), ORDERED.includes(key))]));
}

/** What each side must do in its own way. The code and the routes have tests of their own. */
function comparable(type, properties) {
  const { CatalogId, PolicyName, Layers, ...it } = structuredClone(properties);
  if (type === 'CloudWatch::Dashboard') it.Tags = undefined;
  if (type === 'Lambda::Function') {
    it.Code = { SourceKMSKeyArn: it.Code.SourceKMSKeyArn };
    it.Handler = it.Handler.replace('unpack-routes', 'handler');
    Object.assign(it.Environment.Variables, { KUBE_LOGBOOK_ROUTES: undefined, KUBE_LOGBOOK_ROUTES_GZIP: undefined });
  }
  return canonical(pruned(it) ?? {});
}

describe.each(Object.entries(CASES))('%s', (name, context) => {
  const resources = plan.resource_changes
    .filter(({ address, mode }) => address.startsWith(`module.${name}.`) && mode === 'managed')
    .map(({ address, type, change }) => ({ address, type, values: change.after }));
  const planned = asCloudFormation(resources);
  const stack = synth(context, {}, PLACE);
  const renamed = (value) =>
    JSON.parse(
      namesIn(resources)
        .reduce((text, [id, to]) => text.replace(new RegExp(`${id}[0-9A-F]{8}`, 'g'), to), JSON.stringify(value))
        .replaceAll('arn:KubeLogbook-', `arn:aws:cloudwatch:${HERE}:alarm:KubeLogbook-`),
    );
  const inTemplate = Object.values(stack.template.Resources).map(({ Type }) => Type.replace('AWS::', ''));
  const types = new Set([...inTemplate, ...planned.map(([type]) => type)]);
  types.delete('Lambda::LayerVersion');

  test.each([...types])('each %s is as in the template', (type) => {
    const ours = planned.filter(([it]) => it === type).map(([, properties]) => comparable(type, properties));
    const theirs = stack.all(type).map((properties) => comparable(type, renamed(properties ?? {})));
    expect(sorted(ours)).toEqual(sorted(theirs));
  });

  test('the outputs say what those of the stack do', () => {
    const outputs = plan.output_changes[name].after;
    const printed = (pattern) => stack.outputs.find((it) => pattern.test(it));
    expect(outputs.doctor).toBe(printed(/ doctor /));
    expect(outputs.apply_rbac?.replaceAll('node_modules/kube-logbook/', '')).toBe(printed(/kubectl apply/));
    const statements = (text) => text && canonical({ Statement: JSON.parse(text) });
    expect(statements(outputs.bucket_policy_statements ?? undefined)).toEqual(statements(printed(/TlsOnly/)));
    if (context.kmsKeyArn)
      expect(statements(outputs.key_policy_statements)).toEqual(statements(printed(/CreateGrant/)));
  });

  test.each(context.routes ? [context.routes] : [])("the forwarder gets the layer's routes", () => {
    const { values } = resources.find(({ address }) => address.endsWith('forward[0].aws_lambda_function.this'));
    const text = gunzipSync(Buffer.from(values.environment[0].variables.KUBE_LOGBOOK_ROUTES_GZIP, 'base64')).toString();
    const layer = stack.assetOf({ Code: stack.one('Lambda::LayerVersion').Content });
    expect(checkRoutes(text, 'routes')).toEqual(JSON.parse(readFileSync(join(layer, 'routes.json'), 'utf8')));
    expect(text).toBe(ROUTES.replace(/#.*/g, ''));
  });
});

test('the variables are the context keys, and some case sets each', () => {
  const variables = Object.keys(plan.configuration.root_module.module_calls.defaults.module.variables).sort();
  expect(variables).toEqual(
    CONTEXT_KEYS.filter((key) => !NOT_VARIABLES.includes(key))
      .map(snakeCase)
      .sort(),
  );
  expect([...new Set(Object.values(uses).flatMap(Object.keys))].sort()).toEqual(variables);
});

test("the manual's examples plan, and so do a key, a network and a topic that the same apply makes", async () => {
  const project = await tofuProject(moto, {});
  const examples = blocksOf('hcl').map(([, text]) => text);
  writeFileSync(
    join(project.folder, 'main.tf'),
    [...examples, readFileSync('test/fixtures/made-together.tf')].join('\n'),
  );
  await project.succeed('get');
  const { resource_changes: changes } = await project.plan();
  const parameters = changes.filter(({ type }) => type === 'aws_ssm_parameter').map(({ change }) => change.after.name);
  expect(parameters.map((name) => basename(name)).sort()).toEqual(['fleet', 'prod', 'prod', 'staging', 'together']);
});

test.each([
  ['collect', 'dist/lambda', {}],
  ['compact', 'dist/compact', {}],
  ['forward', 'dist/forward', { 'unpack-routes.js': readFileSync('terraform/unpack-routes.js') }],
])("the zip of %s is made of the stack's files alone", (job, folder, more) => {
  const files = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);
  const zipped = Object.entries(unzipSync(readFileSync(`dist/terraform/${job}.zip`)));
  const asText = (all) => Object.fromEntries(all.map(([name, bytes]) => [name, Buffer.from(bytes).toString()]));
  expect(asText(zipped)).toEqual(asText([...files, ...Object.entries(more)]));
});
