// slow: its inputs are large
import { describe, expect, test } from 'vitest';
import { parseRules } from '../../../lambda/rules/parse.js';
import { applied } from '../../support/rules.js';

describe("a user's patterns", () => {
  test('replace with plain text, in raw and in labels too, and spare what identifies the version', () => {
    const metadata = { uid: 'uid-1234', resourceVersion: '1234', labels: { 'id-1234': '1234' } };
    const record = applied({ message: 'customer=1234', metadata }, "redact: [{ pattern: '\\d{4}', with: $1 }]");
    expect(record).toMatchObject({
      message: 'customer=$1',
      redacted: true,
      uid: 'uid-1234',
      last_seen: '2026-03-04T10:00:00.000Z',
    });
    expect(JSON.parse(record.raw)).toMatchObject({
      message: 'customer=$1',
      metadata: { ...metadata, labels: { 'id-$1': '$1' } },
    });
  });

  test('cannot hang a run', () => {
    expect(
      applied({ message: `${'z'.repeat(100_000)}!` }, "redact: [{ pattern: '^(z+)+$' }]").redacted,
    ).toBeUndefined();
  });
});

describe('the bound on a pattern', () => {
  const redact = (pattern, text) => parseRules({ redact: [{ pattern, with: '#' }] }).redactors[0](text);

  test.each([4_000, 40_000, 1_500_000])('hides %i characters whole when each match reads to the end', (length) => {
    expect(redact('key(.*END)?', 'key '.repeat(length / 4))).toBe('[redacted]');
  });

  test('lets that pattern work on an ordinary text', () => {
    expect(redact('key(.*END)?', 'a key, a key and a key')).toBe('a #, a # and a #');
  });

  test.each([
    ['customer=\\S+', 'customer=4711 paid ', 1_500_000],
    ['\\d', '1', 100_000],
    ['\\b[\\w.]+@[\\w.]+\\b', 'mail to me@example.com failed; ', 200_000],
    ['absent\\d+x|id\\d+y', 'id1y ', 200_000],
    ['(?i)alice|bob|carol|dave|erin|frank|grace', 'Bob met 😀 Grace ', 4_000],
  ])('replaces every one of many matches of %s', (pattern, piece, length) => {
    const times = Math.floor(length / piece.length);
    expect(redact(pattern, piece.repeat(times)) === redact(pattern, piece).repeat(times)).toBe(true);
    expect(redact(pattern, piece)).toContain('#');
  });

  test('holds for a large pattern too', () => {
    expect(redact('a[ab]{1000}c', `${'ab'.repeat(750_000)}c`)).toBe('[redacted]');
  });

  test("keeps patterns that match each other's replacements from multiplying the text", () => {
    const rules = { redact: Array(4).fill({ pattern: 'z', with: 'z'.repeat(1000) }) };
    expect(JSON.parse(applied({ message: 'z'.repeat(10) }, rules).raw).message).toBe('[redacted]');
  });
});
