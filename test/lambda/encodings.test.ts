import { expect, test } from 'vitest';
import { decodeText } from '../../lambda/encodings.js';
import { readRoutesFile } from '../../lambda/forward/routes/compile.js';
import { readRulesFile } from '../../lambda/rules/file.js';
import { scratchFile } from '../support/scratch.js';

const TEXT = '# one\r\n# café 😀 \ufffd\n';
const WINDOWS_1252 = Buffer.from('# one\n# caf\xe9\n', 'latin1');

test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-8 with a mark', Buffer.from(`\ufeff${TEXT}`)],
  ['UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le').swap16()],
])('%s is read, without its mark', (_, bytes) => {
  expect(decodeText(bytes)).toBe(TEXT);
});

test.each([
  ['Windows-1252', WINDOWS_1252, 2],
  ['UTF-16 with no mark', Buffer.from(TEXT, 'utf16le'), 1],
  ['big-endian UTF-16 with no mark', Buffer.from('a: b\n', 'utf16le').swap16(), 1],
  ['UTF-32', Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0, 0x62, 0, 0, 0]), 1],
  ['a character that is cut off', Buffer.from(`${TEXT}€`).subarray(0, -1), 3],
])('%s is refused, with the line and the fix', (_, bytes, line) => {
  expect(() => decodeText(bytes, 'a.yaml')).toThrow(new RegExp(`^a.yaml, line ${line}: not UTF-8.*Save it as UTF-8`));
});

test.each([
  ['rules', readRulesFile],
  ['routes', readRoutesFile],
])('a %s file in another encoding is refused by name', (name, read) => {
  const path = scratchFile(name, WINDOWS_1252);
  expect(() => read(path)).toThrow(`${path}, line 2: not UTF-8`);
});
