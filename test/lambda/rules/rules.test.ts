import { describe, expect, test } from 'vitest';
import { parseRules } from '../../../lambda/rules/parse.js';
import { applied } from '../../support/rules.js';
import { World } from '../../support/world.js';

describe('include and exclude', () => {
  const rules = `
include:
  - type: Warning
  - namespace: [prod-*, payments, 007]
exclude:
  - { reason: Pull*, kind: Pod }
  - message: '*[debug]?'
`;
  test.each([
    ['Warning', 'shop', 'Pod', 'BackOff', '', true],
    ['Normal', 'shop', 'Pod', 'Started', '', false],
    ['Normal', 'prod-eu', 'Pod', 'Started', '', true],
    ['Normal', 'not-prod-eu', 'Pod', 'Started', '', false],
    ['Normal', '007', 'Pod', 'Started', '', true],
    ['Warning', 'payments', 'Pod', 'Pulling', '', false],
    ['Warning', undefined, 'Node', 'Pulling', '', true],
    ['Warning', 'shop', 'Pod', 'BackOff', `${'line\n'.repeat(2000)}[debug]😀`, false],
    ['Warning', 'shop', 'Pod', 'BackOff', 'd!', true],
  ])('%s in %s about a %s, %s: %#', (type, namespace, kind, reason, message, isKept) => {
    expect(applied({ type, reason, message, involvedObject: { namespace, kind } }, rules) !== undefined).toBe(isKept);
  });

  test.each([
    ['Error', 'Error'],
    ['\\warning', 'warning'],
  ])('the unusual type %s can be named', (glob, type) => {
    const only = `include: [{ type: ${glob} }]`;
    expect([applied({ type }, only)?.type, applied({ type: 'Warning' }, only)]).toEqual([type, undefined]);
  });

  test('a run in which everything is filtered still advances', async () => {
    const world = new World({ request: { rules: parseRules('exclude: [{ name: "*" }]') } });
    await world.run();
    world.source.create('a');
    expect(await world.run()).toMatchObject({ seen: 1, filtered: 1, batches: [], resourceVersion: '101' });
    expect(await world.run()).toMatchObject({ alreadyArchived: 1, filtered: 0 });
  });
});

test.each([
  [
    'exclude:\n- reason: a\n- reasn: b',
    /^rules\.yaml: exclude\[1\] has the unknown field "reasn"\. Did you mean reason\?/,
  ],
  ['excludes: []', /the top level has the unknown field "excludes"\. Did you mean exclude\?/],
  ['exclude:\n  reason: a', /exclude must be a list/],
  ['exclude:\n- reason:', /exclude\[0\]\.reason must be a glob/],
  ['```yaml\nexclude: []\n```\n', /line 1: .*Remove the lines that start with ```/],
  ['exclude:\n\t- reason: Pulled', /line 2: .*Indent with spaces/],
  ['exclude:\n- reason: “Pull*”', /exclude\[0\]\.reason\[0\] starts with a curly quote/],
  ...['warning', 'WARNING', 'Warning.', 'Warnings'].map((it) => [`include:\n- type: ${it}`, /is not quite Warning/]),
  ['include:\n- type: Ｗarning', /include\[0\]\.type\[0\] has a character that is not plain ASCII/],
  ['include:\n- reason: " BackOff"', /starts or ends with a space/],
  ['{"include": [{"type": null}]}', /is null/],
  ['include:\n- kind: pod', /starts in lower case/],
  ['include:\n- namespace: shop, payments', /a character that no namespace has.*a list such as/],
  ['exclude:\n- {}', /exclude\[0\] has no field/],
  ['exclude:\n- name: *-canary', /line 2: .*Put quotes around a glob/],
  ['exclude: []\nexclude: []', /line 2: not valid YAML \(duplicated mapping key\)/],
  ['exclude: []\n---\ninclude: []', /several YAML documents/],
  ['include: []', /include is empty, so nothing would be archived/],
  ['redact:\n- pattern: (?<=a', /redact\[0\]\.pattern is not valid RE2/],
  ['redact:\n- pattern: a*', /redact\[0\]\.pattern matches the empty text/],
  ['redact:\n- pattern: a\n  with: [redacted]', /redact\[0\]\.with must be text\. Quote it/],
  ['defaultRedaction: maybe', /defaultRedaction must be true or false/],
])('a bad rules file names the place: %j', (text, message) => {
  expect(() => parseRules(text, 'rules.yaml')).toThrow(message);
});

describe('a regular expression in place of a glob', () => {
  test.each([
    ['reason', 'BackOff|FailedScheduling', '[BackOff, FailedScheduling]'],
    ['reason', '^Failed(Mount|Attach.*)$', '[FailedMount, FailedAttach*]'],
    ['reason', '.*Failed', "['*Failed']"],
    ['reason', 'BackOff, Failed', '[BackOff, Failed]'],
    ['kind', '(?:Pod|Node)', '[Pod, Node]'],
    ['type', 'Normal | Warning', '[Normal, Warning]'],
    ['namespace', 'kube-.*|default', '[kube-*, default]'],
    ['name', 'web-.*', '[web-*]'],
    ['component', '^kubelet$', '[kubelet]'],
    ['name', 'web-\\d', 'a list with * for any text'],
    ['reason', '(?i)backoff', 'a list with * for any text'],
  ])('is refused in %s, with the list to write: %s', (field, glob, list) => {
    expect(() => parseRules({ include: [{ [field]: glob }] })).toThrow(`Write ${list}`);
  });

  test.each([
    ['message', 'a|b', 'a|b'],
    ['name', 'ip-10-0-1-5.*', 'ip-10-0-1-5.ec2.internal'],
    ['component', 'ebs.csi.*', 'ebs.csi.aws.com'],
    ['reason', '\\a|b', 'a|b'],
    ['reason', 'a\\|b', 'a|b'],
  ])('is not suspected in the %s %s', (field, glob, value) => {
    expect(parseRules({ include: [{ [field]: glob }] }).keeps({ [field]: value })).toBe(true);
  });
});

test('a backspace from double quotes is refused', () => {
  expect(() => parseRules('redact: [{ pattern: "\\bcard" }]')).toThrow(/has a backspace.*single quotes/);
});

test('a glob too long to run is refused', () => {
  expect(() => parseRules({ exclude: [{ message: '?'.repeat(60_000) }] })).toThrow('is over 4096 characters');
});

describe('aliases', () => {
  const list = (item, length) => `[${Array(length).fill(item)}]`;

  test('may repeat a list', () => {
    const namespaces = Array.from({ length: 50 }, (_, index) => `team-${index}`);
    const entries = Array.from({ length: 40 }, (_, index) => `- { reason: R${index}, namespace: *teams }`);
    const rules = parseRules(`include:\n- namespace: &teams [${namespaces}]\nexclude:\n${entries.join('\n')}`);
    expect(['R39', 'R40'].map((reason) => rules.keeps({ namespace: 'team-49', reason }))).toEqual([false, true]);
  });

  test.each([
    ['entries', `include: [&e { name: ${list('a', 4000)} }]\nexclude: ${list('*e', 4000)}`],
    ['keys', `a: &s ${'x'.repeat(20_000)}\nb: &k ${list('*s', 4000)}\nc: ${list('{ *k : 1 }', 2000)}`],
    ['an object', { exclude: Array(4000).fill({ name: Array(4000).fill('a') }) }],
  ])('are refused where they multiply: %s', (_, rules) => {
    expect(() => parseRules(rules, 'rules.yaml')).toThrow('rules.yaml: its aliases repeat far too much. Write');
  });

  test('may not hold themselves', () => {
    expect(() => parseRules('exclude: &a [*a]')).toThrow('an alias holds itself');
  });
});
