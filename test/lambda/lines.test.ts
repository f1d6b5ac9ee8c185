import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter } from '../../lambda/lines.js';

const anyText = fc.string({ unit: fc.constantFrom('a', '\n', '\r', '\u2028', '😀') });

test('the lines are those of the text, wherever its bytes are cut', () => {
  fc.assert(
    fc.property(anyText, fc.integer({ min: 1, max: 9 }), (text, size) => {
      const bytes = Buffer.from(text);
      const splitter = new LineSplitter();
      const lines = [];
      for (let start = 0; start < bytes.length; start += size)
        lines.push(...splitter.add(bytes.subarray(start, start + size)));
      const whole = text.split('\n');
      const last = whole.pop();
      expect(lines.map(String)).toEqual(whole);
      expect(splitter.pendingBytes).toBe(Buffer.byteLength(last));
      expect(splitter.end().map(String)).toEqual(last ? [last] : []);
    }),
  );
});
