import { expect, test } from 'vitest';
import { Texts } from '../../cli/redact/texts.js';

const SECRET = 'Zq7 open/sesame+é="<\\t😀%41\u0001end';
const inJson = (text) => JSON.stringify(text).slice(1, -1);
const hex = (it, width) => it.charCodeAt(0).toString(16).padStart(width, '0');
const inAscii = (text) => inJson(text).replace(/[^ -~]|</g, (it) => `\\u${hex(it, 4)}`);

test.each(
  Object.entries({
    'as it is': SECRET,
    'in lower case': SECRET.toLowerCase(),
    'in JSON, three deep': inJson(inJson(inJson(SECRET))),
    "in PHP's JSON": inAscii(SECRET).replaceAll('/', '\\/'),
    "as Go's %q": inJson(SECRET).replace('\\u0001', '\\x01'),
    'in a path': encodeURI(SECRET),
    'in a form': new URLSearchParams({ q: SECRET }).toString().slice(2),
    'encoded twice': encodeURIComponent(encodeURIComponent(SECRET)),
    'in JSON in a URL': encodeURIComponent(inAscii(SECRET)).toLowerCase(),
  }),
)('a text is found %s', (_, spelt) => {
  const texts = new Texts([SECRET]);
  expect(texts.redact(`50% of C:\\got ${spelt}, "ok"`)).toBe('50% of C:\\got [redacted], "ok"');
  expect(texts.mayBeIn(JSON.stringify(spelt))).toBe(true);
});

test.each(['', 'a', 'me', 'app:'])('a text is found in base64 after %j', (before) => {
  const encoded = Buffer.from(`${before}hunter2-hunter2!`).toString('base64');
  const texts = new Texts(['hunter2-hunter2!']);
  expect([texts.mayBeIn(encoded), texts.redact(encoded)]).toEqual([
    true,
    expect.stringMatching(/^\w{0,6}\[redacted\][\w=]{0,4}$/),
  ]);
});

test.each([
  ['got topsecret0123456789', 'got [redacted]'],
  ['got topsecret0123456789...', 'got [redacted]...'],
  ['got tops…', 'got [redacted]…'],
  ['CORP\\topsecret0123456789abcdef', 'CORP\\[redacted]'],
  ['got topsecret', 'got topsecret'],
  ['topsecret0123456789 is another', 'topsecret0123456789 is another'],
])('%j becomes %j', (message, expected) => {
  expect(new Texts(['topsecret0123456789abcdef']).redact(message)).toBe(expected);
});
