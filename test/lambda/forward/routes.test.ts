import { describe, expect, test } from 'vitest';
import { compileRoutes, readRoutesFile } from '../../../lambda/forward/routes/compile.js';
import { checkRoutes } from '../../../lambda/forward/routes/document.js';
import { toRecord } from '../../../lambda/model/record.js';
import { anEvent } from '../../support/events.js';
import { routesOf } from '../../support/fakes/forward.js';
import { scratchFile } from '../../support/scratch.js';

const file = (route, destination = '{ type: stdout }') =>
  `destinations:\n  out: ${destination}\nroutes:\n  - ${route}\n`;
const withRoute = (fields) => file(`{ name: a, to: [out], ${fields} }`);
const withDestination = (destination) => file('{ name: a, to: [out] }', destination);

test('an alert has its defaults', () => {
  expect(compileRoutes(checkRoutes(withRoute('alert: {}'), 'f')).alertRoutes).toMatchObject([
    { atLeast: 1, within: 600_000, repeat: 14_400_000, for: 0, severity: 'warning' },
  ]);
});

test.each([
  [{ cluster: 'pro*', workload: 'cart', node: 'node-a' }, true],
  [{ labels: { team: ['pay', 'check*'] }, reason: 'BackOff' }, true],
  [{ labels: { team: 'checkout', tier: '?*' } }, false],
  [{ labels: { tier: '', constructor: '' } }, true],
  [{ workload: 'cart', cluster: 'dev' }, false],
])('the entry %j matches: %s', (entry, isMatch) => {
  const record = { ...toRecord(anEvent('a'), { cluster: 'prod' }), labels: '{"team":"checkout"}' };
  const matches = (fields) => routesOf({ ...fields, to: ['otlp'] }).targets[0].recordRoutes[0].matches(record);
  expect([matches({ include: [entry] }), matches({ include: [{ kind: 'Pod' }], exclude: [entry] })]).toEqual([
    isMatch,
    !isMatch,
  ]);
});

describe('a wrong file is refused, with the place and the fix', () => {
  test.each([
    [withRoute('alert: { atleast: 5 }'), 'routes[0].alert has the unknown field "atleast". Did you mean atLeast?'],
    [withRoute('alert: { only: [old] }'), 'routes[0].alert.only[0] must list statuses of the summary'],
    [withRoute('alert: { runbook: "javascript:x" }'), 'routes[0].alert.runbook must be a URL'],
    [withRoute('otherwise: [out]'), 'routes[0].otherwise is only for a route that picks'],
    [file("{ name: a, to: ['o{namespace}'] }"), 'routes[0] picks its destination, so it needs "otherwise'],
    [file("{ name: a, to: ['o{name}'], otherwise: [out] }"), 'routes[0].to[0] can pick only by {namespace}'],
    [file("{ name: a, to: ['chat-{cluster}'], otherwise: [out] }"), 'routes[0].to[0] can pick no destination'],
    [
      file("{ name: a, to: ['o{cluster}'], otherwise: [outt] }"),
      'routes[0].otherwise[0] is not among the destinations',
    ],
    [withRoute('alert: { atLeast: 0 }'), 'routes[0].alert.atLeast must be a whole number from 1'],
    [withRoute('alert: { within: 10 }'), 'routes[0].alert.within must be a duration'],
    [withRoute('alert: { within: [1] }'), 'routes[0].alert.within must be a duration'],
    [
      withRoute('alert: { groupBy: [namspace] }'),
      'routes[0].alert.groupBy[0] is no field to group by. Did you mean namespace?',
    ],
    [withRoute('alert: '), 'routes[0].alert must be a map, such as { atLeast: 5 }, or {} for the defaults'],
    [withRoute('include: []'), 'routes[0].include is empty, so nothing would be sent'],
    [withRoute('include: [{ type: warning }]'), 'routes[0].include[0].type[0] is not quite Warning'],
    [withRoute('include: [{ workload: "a|b" }]'), 'routes[0].include[0].workload[0] is a regular expression'],
    [
      withRoute('include: [{ labels: team=a }]'),
      'routes[0].include[0].labels must be a map, such as { team: checkout }',
    ],
    [withRoute('include: [{ labels: { team: } }]'), 'routes[0].include[0].labels.team must be a glob'],
    [file('{ name: a, to: [oot] }'), 'routes[0].to[0] is not among the destinations. Did you mean out?'],
    [file('{ name: a, to: [constructor] }'), 'routes[0].to[0] is not among the destinations'],
    [file('{ name: a }'), 'routes[0].to must list the destinations'],
    [file('{ to: out }'), 'routes[0].name must be a name'],
    [`${withRoute('')}  - { name: a, to: out }`, 'routes[1].name is that of an earlier route'],
    [withDestination('{ type: slack, url: { env: A } }'), 'is out, and slack takes only alerts. Add "alert: {}"'],
    [file('{ name: a, alert: {}, to: out }', '{ type: otlp, url: { env: A } }'), 'otlp takes only records'],
    [withDestination('{ type: loki }'), 'destinations.out.type is missing or unknown. Loki takes otlp.'],
    [withDestination('{ type: webhok }'), 'Did you mean webhook?'],
    [
      withDestination('{ type: webhook }'),
      'destinations.out.url is missing: it must be text, { env: NAME } or { secret',
    ],
    [withDestination('{ type: webhook, url: $HOOK }'), 'destinations.out.url is not expanded as in a shell'],
    [withDestination('{ type: webhook, url: { env: A, secret: b } }'), 'url has the unknown field "secret"'],
    [withDestination('{ type: otlp, url: { env: A }, headers: { Host: a } }'), 'headers.Host is set by kube-logbook'],
    [withDestination('{ type: otlp, url: { env: A }, headers: { A: "b\\nc: d" } }'), 'headers.A must be one line'],
    [withDestination('{ type: cloudwatch-logs, logGroup: { secret: a } }'), 'logGroup must be text or { env: NAME }'],
    ['route:\n  routes: []\nreceivers: []', 'the top level has the unknown field "route". Did you mean routes?'],
    ['routes: [', 'not valid YAML'],
  ])('case %#', (text, message) => {
    expect(() => checkRoutes(text, 'routes.yaml')).toThrow(message);
  });

  test.each([
    '{ type: slack, url: "hooks.example/s3cr3t" }',
    '{ type: slack, url:https://hooks.example/s3cr3t }',
    '{ type: slack, https://hooks.example/s3cr3t }',
    '{ type: slack, url: { secret: "https://hooks.example/s3cr3t" } }',
    '{ type: slack, url: { env: "https://hooks.example/s3cr3t" } }',
    '{ type: pagerduty, routingKey: s3cr3t }',
    '{ type: webhook, url: { env: A }, signingSecret: "s3cr3t!" }',
    '{ type: otlp, url: { env: A }, headers: { Authorization:Bearer s3cr3t } }',
    '{ type: otlp, url: { env: A }, X-Key:s3cr3t }',
    '{ type: otlp, url: "https://hooks.example/s3cr3t }',
    'https://hooks.example/s3cr3t',
  ])('and repeats no value of %s', (destination) => {
    expect(() => checkRoutes(withDestination(destination), 'routes.yaml')).toThrow(/^routes\.yaml(?!.*s3cr3t)/s);
  });

  test.each([
    ['', 'is empty'],
    [`# ${'x'.repeat(1024 * 1024)}`, 'is over 1 MiB'],
  ])('as is one of the wrong size', (text, message) => {
    expect(() => readRoutesFile(scratchFile('routes.yaml', text))).toThrow(message);
  });
});

test.each([
  ['a byte order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['JSON, as the stack ships it', (text) => JSON.stringify(checkRoutes(text, 'f'))],
])('a file saved as %s reads like a clean one', (_, save) => {
  const text = withRoute('exclude: , alert: { atLeast: 5 }');
  expect(readRoutesFile(scratchFile('routes', save(text)))).toEqual(checkRoutes(text, 'f'));
});
