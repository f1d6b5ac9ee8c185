import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePage } from '../../../lambda/kubernetes/page.js';
import { BodyBuffer } from '../../../lambda/kubernetes/pager.js';
import { isNewer, revisionOf } from '../../../lambda/model/event.js';
import { Dice } from '../../simulation/dice.js';
import { anyEvent, anyText } from '../../support/arbitraries.js';

/** The value as another encoder might write it: any key order, white space and escapes, and keys given twice. */
function spell(value, dice) {
  const space = () => dice.pick(['', '', '', ' ', '\n\t', '\r\n  ']);
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  if (typeof value === 'string') {
    return dice.chance(0.1) ? `"${value.replace(/[\s\S]/g, escaped)}"` : JSON.stringify(value);
  }
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const join = (parts) => space() + parts.map((part) => part + space()).join(`,${space()}`);
  if (Array.isArray(value)) return `[${join(value.map((item) => spell(item, dice)))}]`;
  const entries = Object.entries(value);
  const shuffled = entries.map(() => entries[0]).map(() => entries.splice(dice.between(0, entries.length - 1), 1)[0]);
  const decoys = ['1500', { resourceVersion: '1500' }, [{ metadata: { resourceVersion: '1500' } }], null];
  const overridden = shuffled.filter(() => dice.chance(0.1)).map(([key]) => [key, dice.pick(decoys)]);
  const member = ([key, field]) => `${spell(key, dice)}${space()}:${space()}${spell(field, dice)}`;
  return `{${join([...overridden, ...shuffled].map(member))}}`;
}

const anyList = fc.record(
  {
    kind: anyText,
    extra: fc.jsonValue(),
    metadata: fc.record(
      { resourceVersion: fc.nat().map(String), continue: anyText },
      { requiredKeys: ['resourceVersion'] },
    ),
    items: fc.option(fc.array(anyEvent, { maxLength: 6 })),
  },
  { requiredKeys: ['metadata', 'items'] },
);
const anyBody = fc.tuple(anyList, fc.nat()).map(([list, seed]) => Buffer.from(spell(list, new Dice(seed))));
const anyCheckpoint = fc.option(fc.integer({ min: 0, max: 2000 }).map(String), { nil: undefined });

const read = (bytes, newerThan?) => {
  const page = parsePage(bytes, newerThan);
  return { ...page, events: [...page.events] };
};

test('a page gives what JSON.parse gives, however it is spelt and in whatever chunks it comes', async () => {
  const buffer = new BodyBuffer(2 ** 24);
  await fc.assert(
    fc.asyncProperty(anyBody, anyCheckpoint, fc.array(fc.nat()), async (body, newerThan, cuts) => {
      const ends = [...cuts.map((cut) => cut % body.length).sort((a, b) => a - b), body.length];
      const chunks = ends.map((end, index) => body.subarray(ends[index - 1] ?? 0, end));
      const { metadata, items } = JSON.parse(String(body));
      const events = (items ?? []).filter((item) => newerThan === undefined || isNewer(revisionOf(item), newerThan));
      expect(read((await buffer.read(Readable.from(chunks))).bytes, newerThan)).toEqual({
        revision: metadata.resourceVersion,
        next: metadata.continue || undefined,
        events,
        older: (items ?? []).length - events.length,
      });
    }),
    { numRuns: 600 },
  );
});

test('a body that is cut off anywhere fails before it gives an Event', () => {
  const isRefused = (bytes, newerThan) => {
    try {
      parsePage(bytes, newerThan);
      return false;
    } catch (error) {
      return error instanceof SyntaxError;
    }
  };
  fc.assert(
    fc.property(anyBody, anyCheckpoint, (body, newerThan) => {
      const step = Math.ceil(body.length / 300);
      const lengths = Array.from(body.keys()).filter((length) => length % step === 0 || body.length - length < 30);
      expect(lengths.filter((length) => !isRefused(body.subarray(0, length), newerThan))).toEqual([]);
    }),
    { numRuns: 100 },
  );
});

const METADATA = '"metadata":{"resourceVersion":"5"}';

test.each([
  ['a login page', '<html></html>'],
  ['a Status', '{"kind":"Status","metadata":{},"code":500}'],
  ['a list with no items', `{${METADATA}}`],
  ['items that are no list', `{${METADATA},"items":{}}`],
  ['an item that is no object', `{${METADATA},"items":[7]}`],
  ['a list with an error after it', `{${METADATA},"items":[]}{"kind":"Status"}`],
  ['items with no comma between them', `{${METADATA},"items":[{}{}]}`],
])('%s is not a page', (_, body) => {
  expect(() => parsePage(Buffer.from(body), '1')).toThrow(SyntaxError);
});

test('a new Event that is not valid JSON fails the read', () => {
  expect(() => read(Buffer.from(`{${METADATA},"items":[{"count":nope}]}`))).toThrow(/not valid JSON/);
});
