import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileGlob } from '../../../lambda/rules/globs.js';

const MEANINGS = { '*': '.*', '?': '.', '\\*': '\\*', '.': '\\.', a: 'a', b: 'b', '😀': '😀' };

test('a glob matches what its regular expression does', () => {
  const glob = fc.array(fc.constantFrom(...Object.keys(MEANINGS)), { maxLength: 5 });
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '*', '\n', '😀'), maxLength: 5 });
  const property = fc.property(glob, text, (pieces, value) => {
    const expression = new RegExp(`^${pieces.map((it) => MEANINGS[it]).join('')}$`, 'su');
    expect(compileGlob(pieces.join(''))(value)).toBe(expression.test(value));
  });
  fc.assert(property, { numRuns: 5000 });
});

test.each([`${'*a'.repeat(500)}*b`, `*a${'?'.repeat(100)}b*`])('a glob gets through 1.5 MB: %#', (glob) => {
  const text = 'a'.repeat(1_500_000);
  expect([text, `${text}b`].map(compileGlob(glob))).toEqual([false, true]);
});
