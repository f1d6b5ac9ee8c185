// slow: its inputs are large
import { gzipSync } from 'node:zlib';
import yaml from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { DensityCheck } from '../../../cli/import/input.js';
import { anEvent, RECORDING } from '../../support/events.js';
import { lines, readEvents } from '../../support/imports.js';

const json = JSON.stringify;
const EVENT = json(anEvent('a'));

describe('millions of tiny values are refused', () => {
  const many = (text) => text.repeat(8e6);
  test.each([
    ['objects', () => `[${many('{},')}{}]`],
    ['lists', () => `[${many('[],')}[]]`],
    ['numbers', () => `[${many('0,')}0]`],
    ['after an Event', () => `{"items":[${EVENT},${many('{"a":1},')}{}]}`],
    ['on a line each', () => `[\n${many('  {},\n')}{}]`],
    ['in a string', () => json({ log: `[${many('{},')}{}]` })],
    ['in a string that spells them as escapes', () => `{"type":"Normal","log":"[${'\\u007b}\\u002c'.repeat(2e6)}{}]"}`],
    ['in YAML', () => `items:\n${many('- {}\n')}`],
  ])('%s', async (_, content) => {
    await expect(readEvents(gzipSync(content(), { level: 1 }))).rejects.toThrow(/events, line \d+: .*tiny values/);
  });
});

test.each([
  ['JSON', json(RECORDING)],
  ['indented JSON', json(RECORDING, null, 4)],
  ['YAML', yaml.dump(RECORDING)],
])('real Events as %s never come near that limit', (_, text) => {
  const [check, bytes] = [new DensityCheck(), Buffer.from(text)];
  for (let total = 0; total < 64e6; total += bytes.length) check.add(bytes);
  check.add(Buffer.from('{},'.repeat(1.2e6)));
  expect(check.isExceeded).toBe(false);
});

test('an Event whose message is as large and as dense as etcd allows is read', async () => {
  const event = anEvent('a', { message: '['.repeat(1.5e6) });
  expect((await readEvents(lines([event]))).events).toEqual([event]);
});

describe('deep nesting is refused', () => {
  const lists = `${'['.repeat(1e5)}${']'.repeat(1e5)}`;
  const objects = `${'{"a":'.repeat(1e5)}1${'}'.repeat(1e5)}`;
  const inEvent = `${EVENT.slice(0, -1)},"extra":${objects}}`;
  const aliases = Array.from({ length: 200 }, (_, index) => `- &a${index + 1} [*a${index}]`).join('\n');
  test.each([
    ['lists', lists],
    ['objects', objects],
    ['over many lines', lists.replaceAll('[', '[\n')],
    ['within an Event', inEvent],
    ['within its count', EVENT.replace('"count":1', `"count":${lists}`)],
    ['in a string', json({ log: lists })],
    ['within an Event in a string', `10:00 ${json({ log: inEvent })}`],
    ['in YAML', `items: ${lists}`],
    ['in a string of YAML', `apiVersion: v1\nlog: '${objects}'`],
    ['through aliases', `kind: List\nitems:\n- &a0 []\n${aliases}`],
  ])('%s', async (_, content) => {
    await expect(readEvents(content)).rejects.toThrow(/events, line 1: it is nested over 100 levels deep/);
  });
});

test.each([
  ['a list', 'kind: List\nitems: &a [*a]'],
  ['an Event', '&a\ninvolvedObject: { name: cart }\nreason: BackOff\nrelated: { to: *a }'],
  ['a long document', `# ${'padding '.repeat(1e5)}\nkind: List\nitems: &a [*a]`],
])('an alias that holds itself is refused, in %s', async (_, content) => {
  await expect(readEvents(content)).rejects.toThrow(/events, line 1: an alias holds itself/);
});

test('aliases that are used as a key are refused before they are spelt out', async () => {
  const content = `kind: List\nitems: []\ntext: &a ${'x'.repeat(1e5)}\n? [${'*a,'.repeat(3e4)}]\n: 1`;
  await expect(readEvents(content)).rejects.toThrow(/aliases repeat far too much/);
});

test('aliases of a long text are refused', async () => {
  const content = `text: &a ${'x'.repeat(1e6)}\ninvolvedObject: {}\ncount: 1\nextra: [${'*a,'.repeat(50)}]`;
  await expect(readEvents(content)).rejects.toThrow(/aliases repeat far too much/);
});

test('aliases that only share a part are read', async () => {
  const { source } = anEvent('a');
  const items = ['a', 'b'].map((name) => anEvent(name, { source }));
  const text = yaml.dump({ kind: 'List', items });
  expect([text, (await readEvents(text)).events]).toEqual([expect.stringContaining('*ref'), items]);
});
