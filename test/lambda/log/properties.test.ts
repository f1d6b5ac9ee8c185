import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as keys from '../../../lambda/log/keys.js';
import { RECORD_COLUMNS } from '../../../lambda/model/columns.js';
import { isNewer } from '../../../lambda/model/event.js';
import { MESSAGE_LIMIT, toLine } from '../../../lambda/model/record.js';
import { applyRules } from '../../../lambda/rules/apply.js';
import { anyEvent } from '../../support/arbitraries.js';

const provenance = { cluster: 'prod', origin: 'list', collectedAt: '2026-12-25T05:00:00.000Z', batch: 7 };
const IS_VALID = {
  string: (it) => typeof it === 'string' && it !== '' && it.isWellFormed(),
  bigint: (it) => Number.isSafeInteger(it) && it >= 1,
  boolean: (it) => it === true,
  timestamp: (it) => /^(?!0000)\d{4}-/.test(it) && new Date(it).toISOString() === it,
};

test('any Event gives one valid line', () => {
  fc.assert(
    fc.property(anyEvent, (event) => {
      const line = toLine(applyRules(event, provenance));
      expect(line).toMatch(/^[^\r\n]+\n$/);
      expect(String(Buffer.from(line))).toBe(line);
      const record = JSON.parse(line);
      const present = RECORD_COLUMNS.filter(({ name, always }) => always || name in record);
      expect(Object.keys(record)).toEqual(present.map(({ name }) => name));
      expect(present.filter(({ name, type }) => !IS_VALID[type](record[name]))).toEqual([]);
      expect(record.message?.length ?? 0).toBeLessThanOrEqual(MESSAGE_LIMIT);

      const { managedFields, ...metadata } = event.metadata ?? {};
      const whole = managedFields === undefined ? event : { ...event, metadata };
      if (!record.redacted) expect(record.raw).toBe(JSON.stringify(whole));
    }),
    { numRuns: 1000 },
  );
});

test('revisions are ordered as integers of any length', () => {
  const revision = fc.oneof(fc.bigInt(0n, 200n), fc.bigInt(2n ** 53n - 5n, 2n ** 53n + 5n), fc.bigInt(0n, 10n ** 40n));
  fc.assert(fc.property(revision, revision, (a, b) => void expect(isNewer(String(a), String(b))).toBe(a > b)));
});

const cluster = fc.stringMatching(keys.CLUSTER_NAME);
const place = fc.record({
  day: fc.integer({ min: 0, max: 2_000_000 }).map((days) => new Date(days * 86_400_000).toISOString().slice(0, 10)),
  batch: fc.integer({ min: 1, max: 999_999_999_999 }),
});

test("a key gives back its place, and lies under its own cluster's prefix alone", () => {
  fc.assert(
    fc.property(cluster, cluster, place, (name, other, at) => {
      const [batch, gap] = [keys.batchKey(name, at), keys.gapKey(name, at)];
      expect([keys.placeOfBatchKey(batch), keys.placeOfGapKey(gap)]).toEqual([{ ...at }, { ...at }]);
      expect(keys.clusterOfPrefix(keys.eventsPrefix(name))).toBe(name);
      expect(batch.startsWith(keys.eventsPrefix(other))).toBe(name === other);
      expect(keys.placeOfBatchKey(keys.importKey(name, at.day, keys.padded(at.batch)))).toBeUndefined();
    }),
  );
});

test('keys list in the order of the log', () => {
  fc.assert(
    fc.property(cluster, place, place, (name, a, b) => {
      const isBefore = a.day === b.day ? a.batch < b.batch : a.day < b.day;
      for (const key of [keys.batchKey, keys.gapKey]) expect(key(name, a) < key(name, b)).toBe(isBefore);
      expect(keys.batchKey(name, a) < keys.batchKey(name, { ...b, day: a.day })).toBe(a.batch < b.batch);
    }),
  );
});
