import { expect, test } from 'vitest';
import { formatBytes } from '../../lambda/text.js';

test.each([
  [0, '0 B'],
  [940, '940 B'],
  [1000, '1.0 kB'],
  [999_999, '1.0 MB'],
  [1_234_567, '1.2 MB'],
  [123_456_789_012, '123.5 GB'],
])('%i bytes are shown as %s', (bytes, text) => {
  expect(formatBytes(bytes)).toBe(text);
});
