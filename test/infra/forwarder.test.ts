// slow: it synthesizes many stacks
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, Validations } from 'aws-cdk-lib';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { AwsSolutionsChecks } from 'cdk-nag';
import { expect, test } from 'vitest';
import { createStack } from '../../infra/app/stack.js';
import { EventArchive, EventForwarder } from '../../infra/index.js';
import { deployed, newApp, synth } from '../support/template.js';

const routesTo = (out, alert?) => ({ destinations: { out }, routes: [{ name: 'a', alert, to: ['out'] }] });
const SLACK = routesTo({ type: 'slack', url: { secret: 'kube-logbook/slack' } }, {});
const NETWORK = { vpcId: 'vpc-0123abc1', subnetIds: 'subnet-0123abc1', securityGroupIds: 'sg-0123abc1' };

test('routes only add to the stack, with a function outside the VPC, and alarms that notify its topic', () => {
  const context = { ...NETWORK, alarmEmail: 'ops@example.com' };
  const [plain, stack] = [synth(context), synth({ ...context, routes: SLACK })];
  const [before, after] = [plain, stack].map(({ template }) => Object.keys(template.Resources));
  expect(after.filter((id) => !id.startsWith('Forwarder'))).toEqual(before);
  expect(stack.one('Lambda::Function', 'Forwarder')).not.toHaveProperty('VpcConfig');
  expect(
    stack.all('CloudWatch::Alarm', 'Forwarder').map(({ AlarmName, AlarmActions }) => [AlarmName, AlarmActions.length]),
  ).toEqual([
    ['KubeLogbook-prod-forward-lag', 1],
    ['KubeLogbook-prod-forward-skipped', 1],
  ]);
});

test('it goes into a VPC when asked, with its own size and variables', () => {
  const network = {
    routesVpcId: 'vpc-0123abc2',
    routesSubnetIds: 'subnet-0123abc2,subnet-0123abc3',
    routesSecurityGroupIds: 'sg-0123abc2',
  };
  const routesEnvironment = 'HTTPS_PROXY=http://proxy.example:3128,NO_PROXY=a.example,b.example';
  const stack = synth({ routes: 'examples/routes.yaml', routesMemoryMb: '512', routesEnvironment, ...network });
  expect(stack.one('Lambda::Function', 'Forwarder')).toMatchObject({
    MemorySize: 512,
    VpcConfig: { SubnetIds: ['subnet-0123abc2', 'subnet-0123abc3'], SecurityGroupIds: ['sg-0123abc2'] },
    Environment: { Variables: { HTTPS_PROXY: 'http://proxy.example:3128', NO_PROXY: 'a.example,b.example' } },
  });
});

test("routes far over the environment's 4 KB ship whole", () => {
  const many = Array.from({ length: 500 }, (_, index) => ({
    name: `team-${index}`,
    include: [{ namespace: [`team-${index}`] }],
    to: ['out'],
  }));
  const routes = { destinations: { out: { type: 'stdout' } }, routes: many };
  const stack = synth({ routes });
  const layer = stack.assetOf({ Code: stack.one('Lambda::LayerVersion').Content });
  expect(JSON.parse(readFileSync(join(layer, 'routes.json'), 'utf8'))).toEqual(routes);
});

test.each([
  ['url', routesTo({ type: 'slack', url: 'https://chat.example/s3cr3t' }, {})],
  ['routingKey', routesTo({ type: 'pagerduty', routingKey: 's3cr3t'.padEnd(32, '0') }, {})],
  [
    'signingSecret',
    routesTo({ type: 'webhook', url: 'https://hook.example', signingSecret: 's3cr3t'.padEnd(32, 'A') }),
  ],
  ['url', routesTo({ type: 'webhook', url: 'https://hooks.slack.com/triggers/s3cr3t' })],
  ['url', routesTo({ type: 'otlp', url: 'https://me:s3cr3t@loki.example' })],
  ['url', routesTo({ type: 'otlp', url: 'https://loki.example/?api-key=s3cr3t' })],
  [
    'headers.Authorization',
    routesTo({ type: 'otlp', url: 'https://loki.example', headers: { Authorization: 's3cr3t' } }),
  ],
  ['url', routesTo({ type: 'slack', url: { env: 'HOOK' } }, {})],
])('a credential in plain text as %s is refused, and not repeated (%#)', (place, routes) => {
  const message = new RegExp(`^(?!.*s3cr3t)routes: destinations.out.${place} is a credential.*\\{ secret: NAME \\}`);
  expect(() => synth({ routes, routesEnvironment: { HOOK: 'https://chat.example/s3cr3t' } })).toThrow(message);
});

test.each([
  [{ routes: 'missing.yaml' }, 'cannot read the routes file missing.yaml'],
  [{ routes: 'examples/rules.yaml' }, 'examples/rules.yaml: the top level has the unknown field "include"'],
  [{ routes: routesTo({ type: 'otlp', url: { env: 'LOKI' } }) }, 'the variable LOKI, which the function lacks'],
  [{ routesMemoryMb: 512 }, 'routes is missing'],
  [{ routes: SLACK, routesMemoryMb: 5 }, 'routesMemoryMb must be'],
  [{ routes: SLACK, routesEnvironment: 'proxy' }, 'routesEnvironment must be variables'],
  [
    { routes: SLACK, routesEnvironment: 'HTTPS_PROXY=http://me:s3cr3t@proxy.example' },
    /^(?!.*s3cr3t).*HTTPS_PROXY holds a credential/,
  ],
  [{ routes: SLACK, routesVpcId: 'vpc-0123abc1' }, 'Add routesSubnetIds and routesSecurityGroupIds'],
  [{ route: 'a.yaml' }, 'Did you mean routes?'],
])('the synth refuses a wrong context (%#)', (context, message) => {
  expect(() => synth(context)).toThrow(message);
});

test('in an app, a topic of the same stack goes through a variable, and is granted', () => {
  const stack = new Stack(newApp(), 'App');
  const archive = new EventArchive(stack, 'Archive');
  const { topicArn } = new Topic(stack, 'Oncall');
  const direct = {
    archive: new EventArchive(new Stack(newApp(), 'Other'), 'Archive'),
    routes: routesTo({ type: 'sns', topicArn }, {}),
  };
  expect(() => new EventForwarder(direct.archive, 'Direct', direct)).toThrow('Write { env: NAME } in its place');

  const routes = routesTo({ type: 'sns', topicArn: { env: 'TOPIC' } }, {});
  new EventForwarder(stack, 'Forwarder', { archive, routes, environment: { TOPIC: topicArn } });
  const template = deployed(stack);
  const Resource = template.one('Lambda::Function', 'Forwarder').Environment.Variables.TOPIC;
  expect(template.statements('ForwarderRole')).toContainEqual({ Action: 'sns:Publish', Effect: 'Allow', Resource });
  expect(() => new EventForwarder(stack, 'Second', { archive, routes: SLACK })).toThrow('already has a forwarder');
});

test('cdk-nag finds nothing in a stack with routes', () => {
  const app = newApp({ cluster: 'prod', routes: SLACK });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  createStack(app);
  const report = JSON.parse(readFileSync(join(app.synth().directory, 'validation-report.json'), 'utf8'));
  expect(report.pluginReports.flatMap(({ violations }) => violations)).toEqual([]);
});
