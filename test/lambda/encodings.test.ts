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
  expect(decodeText(bytes, 'a.yaml')).toBe(TEXT);
});

test.each([
  ['Windows-1252', WINDOWS_1252],
  ['UTF-16 with no mark', Buffer.from(TEXT, 'utf16le')],
  ['big-endian UTF-16 with no mark', Buffer.from('a: b\n', 'utf16le').swap16()],
  ['UTF-32', Buffer.from([0xff, 0xfe, 0, 0, 0x61, 0, 0, 0, 0x62, 0, 0, 0])],
  ['a character that is cut off', Buffer.from(`${TEXT}€`).subarray(0, -1)],
])('%s is refused, with its name and the fix', (_, bytes) => {
  expect(() => decodeText(bytes, 'a.yaml')).toThrow(/^a.yaml is not UTF-8.*Save it as UTF-8/);
});

test.each([
  ['rules', readRulesFile],
  ['routes', readRoutesFile],
])('a %s file in another encoding is refused by name', (name, read) => {
  const path = scratchFile(name, WINDOWS_1252);
  expect(() => read(path)).toThrow(`${path} is not UTF-8`);
});
