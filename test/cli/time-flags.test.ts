import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { rangeFlags } from '../../cli/flags.js';

beforeEach(() => {
  vi.stubEnv('TZ', 'Asia/Tokyo');
  // 05:00 on the 25th in Tokyo.
  vi.setSystemTime('2026-12-24T20:00:00Z');
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test.each([
  ['2w', '2026-12-10T20:00:00Z'],
  ['1w1d', '2026-12-16T20:00:00Z'],
  ['03:00', '2026-12-25T03:00:00+09:00'],
  ['5:00', '2026-12-25T05:00:00+09:00'],
  ['05:00:01', '2026-12-24T05:00:01+09:00'],
  ['21:00Z', '2026-12-23T21:00:00Z'],
])('--since %s is %s', (since, time) => {
  expect(rangeFlags.parse({ since }).since).toBe(Date.parse(time));
});

test.each(['24:00', '03:60', '3'])('--since %s is refused', (since) => {
  expect(rangeFlags.safeParse({ since }).success).toBe(false);
});
