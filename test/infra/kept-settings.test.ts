// slow: it synthesizes many stacks
import { describe, expect, test } from 'vitest';
import { CONTEXT_KEYS, contextOf } from '../../infra/app/context.js';
import { refusalOf } from '../../infra/app/guard.js';
import { KEPT_SETTINGS } from '../../infra/app/kept-settings.js';
import { RELEASED } from '../support/cdk.js';
import { textOf } from '../support/manual.js';
import { newApp, synth } from '../support/template.js';

const FILES = { rules: 'examples/rules.yaml', routes: 'examples/routes.yaml' };
const ORGANISATION = {
  kmsKeyArn: 'arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab',
  permissionsBoundary: 'org/workloads',
  alarmEmail: 'sre@example.com',
  alarmTopicArn: 'arn:aws:sns:us-west-2:123456789012:pager',
};
const WRITERS = '222222222222:eu,222222222222:us,333333333333:asia';

const STACKS = {
  cluster: {
    ...FILES,
    ...ORGANISATION,
    eksName: 'main',
    namespace: 'shop',
    enrich: 'true',
    labels: 'team,app.kubernetes.io/*',
    retentionDays: '400',
    eventTtl: '1200s',
    endpoint: 'https://k8s.example',
    certificateAuthority: btoa('-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n'),
    access: 'view-policy',
    roleArn: 'arn:aws:iam::123456789012:role/logbook',
    vpcId: 'vpc-0123abc1',
    subnetIds: 'subnet-0123abc1,subnet-0123abc2',
  },
  archive: {
    ...ORGANISATION,
    permissionsBoundary: 'arn:aws:iam::123456789012:policy/workloads',
    writers: WRITERS,
    bucketName: 'theirs',
    keepBucketPolicy: 'true',
    routes: FILES.routes,
    routesEnvironment: 'HTTPS_PROXY=http://proxy:3128,NO_PROXY=a,b',
    routesVpcId: 'vpc-0123abc2',
    routesSubnetIds: 'subnet-0123abc3',
    routesSecurityGroupIds: 'sg-0123abc3',
  },
  collector: {
    ...ORGANISATION,
    archiveBucket: 'fleet',
    archiveTable: 'arn:aws:dynamodb:eu-west-1:111111111111:table/fleet',
    kubeconfigSecret: 'kube-logbook/prod',
    vpcId: 'vpc-0123abc1',
    subnetIds: 'subnet-0123abc1',
    securityGroupIds: 'sg-0123abc1,sg-0123abc2',
  },
};

const templates = new Map();
function templateOf({ drop: _, ...context }) {
  const key = JSON.stringify(context);
  if (!templates.has(key)) {
    templates.set(key, synth(context).template);
  }
  return templates.get(key);
}

const refusal = (deployed, context) => refusalOf(deployed, templateOf(context), contextOf(newApp(context)));
const between = (before, after) =>
  refusal(templateOf({ cluster: 'prod', ...before }), { cluster: after.archive ? undefined : 'prod', ...after });

/** The three ways on that a refusal gives, with `given` in place of what it leaves to the user. */
function adviceIn(message, given) {
  const [flags, entry] = ['flags:', 'cdk.json'].map((lead) => new RegExp(`${lead}.*\n(.*)`).exec(message)[1]);
  const filled = (pairs) => Object.fromEntries(pairs.map(([key, it]) => [key, it.startsWith('<') ? given[key] : it]));
  const [[name, settings]] = Object.entries(JSON.parse(`{${entry}}`));
  return {
    flags: filled(
      [...flags.matchAll(/-c (?:'(\w+)=(.*?)'|(\w+)=([^\s<*]+))/g)].map((it) => it.slice(1).filter(Boolean)),
    ),
    cdkJson: { [/under context\.(\w+)/.exec(message)[1]]: { [name]: filled(Object.entries(settings)) } },
    drop: /-c drop=(\S+)$/.exec(message)[1],
  };
}

describe.each(Object.entries(STACKS))('a plain deploy over the stack of one %s', (kind, settings) => {
  const plain = kind === 'archive' ? { archive: 'fleet' } : { cluster: 'prod' };
  const deployed = templateOf({ ...plain, ...settings });
  const advice = () => adviceIn(refusal(deployed, plain), settings);

  test('is refused with the flags that it was deployed with', () => {
    expect(advice().flags).toEqual(settings);
  });

  test('passes with the entry for cdk.json that the refusal gives', () => {
    expect(refusal(deployed, { ...plain, ...advice().cdkJson })).toBeUndefined();
  });

  test('passes with the drop that the refusal gives, and with no less', () => {
    const names = advice().drop.split(',');
    expect(refusal(deployed, { ...plain, drop: names })).toBeUndefined();
    for (const name of names) {
      expect(refusal(deployed, { ...plain, drop: names.filter((it) => it !== name) })).toContain(`  ${name}`);
    }
  });
});

test.each(RELEASED)('the settings of a stack that $release deployed are kept too', ({ context, template }) => {
  const { cluster, ...settings } = context;
  const { flags } = adviceIn(refusal(template, { cluster }), settings);
  expect(flags).toEqual({ ...settings, ...(settings.labels && { enrich: 'true' }) });
  expect(refusal(template, context)).toBeUndefined();
});

test('each kept setting is a context key that is tested here, and that the manual lists', () => {
  const keys = Object.keys(KEPT_SETTINGS);
  expect(new Set(['cluster', ...Object.values(STACKS).flatMap(Object.keys)])).toEqual(new Set(keys));
  expect(CONTEXT_KEYS).toEqual(expect.arrayContaining(keys));
  const [section] = /## No setting is dropped.*?\n## /s.exec(textOf('docs/deploying.md'));
  expect(keys.filter((key) => !section.includes(`\`${key}\``))).toEqual([]);
});

test('a list that loses one member is refused, and the flag keeps the old and the new', () => {
  const message = between(
    { writers: WRITERS, labels: 'team,tier' },
    { writers: '222222222222:eu,444444444444:us,333333333333:asia', labels: 'team,app' },
  );
  expect(message).toMatch(/labels \(tier\).*\n {2}writers \(222222222222:us\)/);
  expect(message).toContain('-c labels=team,app,tier ');
});

test('a setting may change its value, and a label may give way to a wildcard', () => {
  const before = { retentionDays: 400, alarmEmail: 'a@example.com', labels: 'app.kubernetes.io/name', interval: '5m' };
  const after = { retentionDays: 90, alarmEmail: 'b@example.com', labels: 'app.kubernetes.io/*' };
  expect(between(before, after)).toBeUndefined();
});

test('to drop the labels is not to drop enrichment', () => {
  expect(between({ labels: 'team' }, { drop: 'labels' })).toMatch(/-c enrich=true\n.*-c drop=labels,enrich$/s);
  expect(between({ labels: 'team' }, { drop: 'enrich' })).toBeUndefined();
});

test("an archive of a cluster's name does not remove its collector", () => {
  expect(between({}, { archive: 'prod' })).toContain('cluster: the collector would be removed');
});

test('an unknown name in drop is refused', () => {
  expect(() => synth({ drop: 'rules,ruotes' })).toThrow(/^drop must be some of these.* rules, routes, enrich/);
});

describe('a drop of a setting that still stands', () => {
  const saved = (settings) => ({ cluster: 'prod', clusters: { prod: settings } });
  const IN_FILE = 'from cdk.json, under context.clusters.prod';
  const AS_FLAG = 'from the -c flags, or from directly under context in cdk.json';
  const lines = (deployed, context) => refusal(deployed, context)?.split('\n').slice(1, -1);

  test('is refused with each place to remove it from, deployed or not', () => {
    const { routes } = FILES;
    const context = { ...saved({ routes }), drop: 'routes' };
    expect(refusal(templateOf(context), context)).toMatch(/^drop names routes, which this deploy still sets/);
    expect(lines(undefined, context)).toEqual([`  routes ${IN_FILE}`]);
    expect(lines(undefined, { cluster: 'prod', routes, drop: 'routes' })).toEqual([`  routes ${AS_FLAG}`]);
    expect(lines(undefined, { ...context, routes })).toEqual([`  routes ${IN_FILE}`, `  routes ${AS_FLAG}`]);
  });

  test('names the labels that keep enrichment on', () => {
    expect(lines(undefined, { ...saved({ labels: 'team' }), drop: 'enrich' })).toEqual([`  labels ${IN_FILE}`]);
  });

  test('passes beside a value that turns the setting off', () => {
    const off = { enrich: 'false', access: 'group', drop: 'enrich,access' };
    expect(between({ enrich: 'true', access: 'view-policy' }, off)).toBeUndefined();
  });

  test('passes beside a shorter list, and not beside the whole one', () => {
    const before = { writers: WRITERS, labels: 'team,tier' };
    const shorter = { writers: '222222222222:eu', labels: 'team', drop: 'writers,labels' };
    expect(between(before, shorter)).toBeUndefined();
    expect(refusal(undefined, { cluster: 'prod', ...shorter })).toBeUndefined();
    expect(between(before, { ...shorter, writers: WRITERS })).toMatch(/^drop names writers, which/);
  });
});
