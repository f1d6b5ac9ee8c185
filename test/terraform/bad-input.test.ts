// needs: moto tofu
import { describe, expect, test } from 'vitest';
import { createStack } from '../../infra/app/stack.js';
import { scratchFile } from '../support/scratch.js';
import { startMoto } from '../support/servers/aws.js';
import { forSuite } from '../support/suite.js';
import { newApp } from '../support/template.js';
import { snakeCase, tofuProject, variablesOf } from '../support/tofu.js';

const moto = await forSuite(startMoto());

const PLACE = { account: '123456789012', region: 'us-west-2' };
const TABLE = 'arn:aws:dynamodb:us-west-2:123456789012:table/fleet';
const SECRET = 'T0/B0/s3cr3t';
const file = (text) => scratchFile('file.yaml', text);
const to = (out) => file(JSON.stringify({ destinations: { out }, routes: [{ name: 'all', alert: {}, to: ['out'] }] }));
const webhook = (more) => to({ type: 'webhook', url: 'https://example.com/hook', ...more });
const routes = to({ type: 'stdout' });

/** Each is wrong by itself. */
const VALUES = [
  ...Object.entries({
    ...{
      cluster: 'a/b',
      archive: '-fleet',
      archiveBucket: 's3://fleet',
      archiveTable: 'fleet',
      eksName: 'arn:aws:eks',
    },
    ...{ namespace: 'Shop', interval: '5', mode: 'watch', startFrom: 'latest', eventTtl: '1 hour', labels: ['team=a'] },
    ...{ access: 'admin', vpcId: 'main', subnetIds: [], securityGroupIds: ['default'], endpoint: 'http://example.com' },
    ...{ certificateAuthority: 'AAAA', kubeconfigSecret: 'a b', memoryMb: 128, timeout: '90', bucketName: 'Old' },
    ...{ redactors: ['arn:aws:iam::123456789012:role/*'], retentionDays: 0.5, firstDay: '2026-02-30', scanLimitGb: 0 },
    ...{
      extraClusters: ['a/b'],
      routesMemoryMb: 20_000,
      routesVpcId: 'main',
      routesSubnetIds: ['a'],
      alarmEmail: 'sre',
    },
    ...{ routesSecurityGroupIds: [], alarmTopicArn: 'alarms', kmsKeyArn: 'alias/key', permissionsBoundary: 'a b' },
    ...{
      tags: { 'aws:team': 'a' },
      rules: 'missing.yaml',
      routes: file(' \n'),
      routesEnvironment: { KUBE_LOGBOOK_A: 'a' },
    },
  }),
].map(([key, value]) => [{ [key]: value }, `${snakeCase(key)} must `]);

const COMBINATIONS = [
  [{ archive: 'fleet' }, 'set one of cluster and archive'],
  [{ cluster: undefined, archive: 'case1', mode: 'follow' }, 'cannot take mode'],
  [{ archiveBucket: 'fleet' }, 'archive_bucket and archive_table go together'],
  [{ archiveBucket: 'fleet', archiveTable: TABLE, retentionDays: 7 }, 'cannot take retention_days'],
  [{ interval: '90s' }, 'interval must be whole minutes'],
  [{ timeout: '16m' }, 'timeout must be whole seconds'],
  [{ eventTtl: '4w' }, 'event_ttl must be 24d or less'],
  [{ interval: '5m', mode: 'follow' }, 'follow mode needs a run every 2m'],
  [{ interval: '31m' }, 'one failed run would lose Events'],
  [{ enrich: false, labels: ['team'] }, 'enrich is false'],
  [{ endpoint: 'https://example.com' }, 'endpoint and certificate_authority go together'],
  [{ kubeconfigSecret: 'a', eksName: 'b' }, 'kubeconfig_secret is for a cluster that is not on EKS'],
  [{ kubeconfigSecret: 'a', access: 'group' }, 'kubeconfig_secret is for a cluster that is not on EKS'],
  [{ vpcId: 'vpc-0123abcd' }, 'needs both vpc_id and subnet_ids'],
  [{ routes, routesVpcId: 'vpc-0123abcd' }, 'the routes need all of'],
  [{ routesMemoryMb: 512 }, 'routes is missing'],
  [{ bucketName: 'old', retentionDays: 7 }, 'retention_days cannot be set'],
  [{ keepBucketPolicy: true }, 'keep_bucket_policy is for an existing bucket'],
  [{ firstDay: '2999-01-01' }, 'first_day must be a past or present day'],
  [{ kmsKeyArn: `arn:aws:kms:eu-west-1:123456789012:key/mrk-${'0'.repeat(32)}` }, 'another region'],
  [{ permissionsBoundary: 'arn:aws:iam::222222222222:policy/Edge' }, 'another account'],
  [{ rules: file('exclud: [{ reason: Pulled }]') }, /file\.yaml\) takes only .* Correct exclud/],
  [{ rules: { exclude: [{ reason: Array.from({ length: 600 }, (_, it) => `Reason${it}`) }] } }, 'Lambda takes 4096'],
  [{ routes: file('routes: []') }, 'must have destinations and routes'],
  [{ routes: to({ type: 'slack', url: { env: 'URL' } }) }, 'destinations.out.url is to come from a variable'],
  [{ routes: to({ type: 'slack', webhook: `https://example.com/${SECRET}` }) }, 'destinations.out.webhook is unknown'],
  [{ routes: to(`https://example.com/${SECRET}`) }, 'destinations.out.type is unknown'],
  [{ routes: to({ type: 'sns', topicArn: '*' }) }, 'destinations.out.topicArn must name one'],
  [{ routes: to({ type: 'slack', url: { secret: '*' } }) }, 'destinations.out.url must name one'],
  [{ routes, routesEnvironment: { HTTPS_PROXY: 'http://me:s3cr3t@proxy' } }, 'HTTPS_PROXY holds a credential'],
  ...[
    [{ routes: to({ type: 'slack', url: `https://example.com/${SECRET}` }) }, 'url'],
    [{ routes: to({ type: 'pagerduty', routingKey: 's3cr3t'.padEnd(32, '0') }) }, 'routingKey'],
    [{ routes: webhook({ url: `https://hooks.slack.com/services/${SECRET}` }) }, 'url'],
    [{ routes: webhook({ url: 'https://me:s3cr3t@example.com' }) }, 'url'],
    [{ routes: webhook({ url: 'https://example.com/?a=b&api_key=s3cr3t' }) }, 'url'],
    [{ routes: webhook({ headers: { 'X-Api-Key': 's3cr3t' } }) }, 'headers.X-Api-Key'],
    [{ routes: webhook({ headers: { 'X-Login': 'Bearer s3cr3t0123456789abcdef' } }) }, 'headers.X-Login'],
    [
      { routes: to({ type: 'teams', url: { env: 'URL' } }), routesEnvironment: { URL: `https://a.com/${SECRET}` } },
      'url',
    ],
  ].map(([context, place]) => [context, `destinations.out.${place} is a credential in plain text`]),
];

const SYNTAX = [[{ rules: file('exclude:\n  - reason: a\n b: c\n') }, /on line \d, column \d/]];

// An error of one kind ends a plan before it looks for the next.
describe.each([
  ['a wrong value', VALUES],
  ['a wrong combination, file or credential', COMBINATIONS],
  ['a file that is not YAML', SYNTAX],
])('%s', async (_, cases) => {
  const contexts = cases.map(([context], index) => ({ cluster: `case${index}`, ...context }));
  const uses = Object.fromEntries(contexts.map((context, index) => [`case${index}`, variablesOf(context)]));
  const { status, stdout } = await (await tofuProject(moto, uses)).run('plan', '-json');
  const errors = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).diagnostic ?? [])
    .filter(({ severity }) => severity === 'error');

  test.each(cases.map(([, message], index) => [message, index]))(
    'is refused, as by the stack: %s',
    (message, index) => {
      expect(status).toBe(1);
      const own = errors.filter(
        (it) => cases.length === 1 || new RegExp(`\\bcase${index}\\b`).test(JSON.stringify(it)),
      );
      expect(own.map(({ detail }) => detail).join('\n')).toMatch(message);
      expect(() => createStack(newApp({ ...PLACE, ...contexts[index] }))).toThrow();
    },
  );

  test('shows no credential', () => {
    expect(stdout).not.toContain('s3cr3t');
  });
});
