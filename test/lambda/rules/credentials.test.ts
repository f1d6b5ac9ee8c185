import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { redactByDefault, redactLabels } from '../../../lambda/rules/apply.js';
import { hideKind, KINDS, mayHoldCredential } from '../../../lambda/rules/credentials/hide.js';
import { parseRules } from '../../../lambda/rules/parse.js';
import { applied } from '../../support/rules.js';

const SECRET = ['Zq7made', 'UpValue9x'].join('');

/** The file has § for the secret, so that no scanner takes its tokens for real. */
const { hide, keep } = JSON.parse(readFileSync('test/fixtures/redaction.json', 'utf8').replaceAll('§', SECRET));

const quoted = (text) => `failed: ${JSON.stringify(text)}`;
const escapings = (text) => [text, quoted(text), quoted(quoted(text))];

describe('as it is, and escaped once or twice', () => {
  test.each(hide)('the secret is gone from the whole record: %j', (text) => {
    for (const message of escapings(text)) {
      const record = applied({ message, metadata: { annotations: { note: message } } });
      expect(JSON.stringify(record)).not.toContain(SECRET);
      expect(record.message).not.toBe('[redacted]');
      expect(redactByDefault(record.message)).toBe(record.message);
    }
  });

  test.each(keep)('ordinary text stays: %j', (text) => {
    expect(escapings(text).map((it) => redactByDefault(it))).toEqual(escapings(text));
  });
});

test.each([
  'map[password:§ user:app]',
  'map[auth:map[password:§]] is invalid',
  'map[X-Api-Key:[§] Accept:[*/*]]',
  '&Config{Password:§,Port:5432,}',
  'Config{Password:"§", Port:5432}',
  'password: §\nuser: app',
  '{"stringData":{§},"type":"Opaque"}',
  'stringData:\n  §\ntype: Opaque',
  'command "curl -u admin:§ http://localhost" timed out',
  'command "mysqladmin -p§" timed out',
  'https://a.example/c?sig=§&sp=r',
  'Authorization: ApiKey § was refused',
  'login failed with password: § for user app',
  'GET /?token=§ returned 500',
  'command "redis-cli -a § ping" timed out',
  'map[name:DB_PASSWORD valueFrom:<nil> value:§]',
  'invalid value "§" for flag -db-password: parse error',
])('what surrounds the secret stays: %j', (text) => {
  const around = (value) => escapings(text.replace('§', value));
  expect(around(SECRET).map((it) => redactByDefault(it))).toEqual(around('[redacted]'));
});

test.each([
  'password: «letmein»',
  'with password: «letmein for app»',
  '{"password":«12345»}',
  'map[token:«letmein»]',
  'password: «correct horse battery staple»',
  'password: «open sesame»\nuser: app',
  'secret=«my-s3cr3t-value»',
  'secret: «hunter2»',
  '{"secret":"«my-s3cr3t-value»"}',
  'credentials=«admin/hunter2»',
  'map[auth:«hunter2» user:app]',
  'mount -o pass=«12»,vers=3',
  'PASSWORD_PROD=«letmein»',
  'SECRET_PROD=«my-value»',
  'TOKEN_URL_SECRET=«letmein»',
  'cookieValue=«hunter2»',
  'failed to use password: «1234»',
  'db-password-prod: «letmein»',
  'login failed with password «letmein»',
  'the password is «swordfish»',
  'bad password «hunter2»',
  'password "«letmein»" was rejected',
  'token «my-s3cr3t-value» has expired',
  'token «0e1b2c3d-1111-2222-3333-444455556666» has expired',
  'client secret «my-s3cr3t-value» is wrong',
  'password:\n  «letmein»',
  'password: «invalid»',
  'password: «secret»\nuser: app',
  'password: «yes», user: app',
  'token: «expired»',
  'DB_PASSWORD: «unknown»',
  'login failed with password: «required»',
  'failed to log in with password: «secret»',
  'app --password «secret» --user app',
  'redis-cli -a «secret»',
])('a secret that looks like a word, a name or a number is hidden: %j', (text) => {
  const redacted = escapings(text.replace(/[«»]/g, '')).map((it) => redactByDefault(it));
  expect(redacted).toEqual(escapings(text.replace(/«.*»/, '[redacted]')));
});

test.each(
  `gho_ gldt- glrt- glptt- glcbt- xoxp- xapp-1- rk_test_ whsec_ ya29. GOCSPX- hvb. hf_ pypi-AgE dckr_pat_ dop_v1_ glsa_
  SG.${SECRET}. eyJhdXRocyI`.split(/\s+/),
)('a token that starts with %s is hidden', (prefix) => {
  expect(applied({ message: `401 for ${prefix}${SECRET}${SECRET}.` }).message).toBe('401 for [redacted].');
});

describe('labels and annotations', () => {
  const hidden = { 'example.com/api-token': SECRET, 'db.password': 'true or not', clientSecret: 'word' };
  const kept = { 'example.com/secret-name': 'db', 'example.com/tls-secret': 'web-tls', 'use-token': 'true', key: 'A' };
  const expected = { ...Object.fromEntries(Object.keys(hidden).map((key) => [key, '[redacted]'])), ...kept };

  test.each(['labels', 'annotations'])('in %s, the value of a key that names a credential is hidden', (field) => {
    const { raw } = applied({ metadata: { [field]: { ...hidden, ...kept } } });
    expect(JSON.parse(raw).metadata[field]).toEqual(expected);
  });

  test('a map of labels is redacted by the same rules', () => {
    expect(redactLabels({ ...hidden, ...kept })).toEqual(expected);
    const rules = parseRules({ defaultRedaction: false, redact: [{ pattern: 'acme' }] });
    expect(redactLabels({ password: 'x', 'acme/team': 'acme' }, rules)).toEqual({
      password: 'x',
      '[redacted]/team': '[redacted]',
    });
  });
});

describe('on examples that are cut up and joined', () => {
  const texts = [...hide, ...keep].flatMap(escapings);
  const pieces = [...new Set(texts.flatMap((it) => it.split(/(\W)/))), '\t', '\r', '[redacted]'];
  const cutUp = fc
    .tuple(fc.constantFrom(...texts), fc.nat(80), fc.nat(6), fc.array(fc.constantFrom(...pieces), { maxLength: 3 }))
    .map(([text, at, length, added]) => text.slice(0, at) + added.join('') + text.slice(at + length));

  test('the quick look misses nothing that any kind would find', () => {
    const property = fc.property(cutUp, (message) => {
      const finders = KINDS.filter((kind) => hideKind(message, kind) !== message).map(({ name }) => name);
      expect(mayHoldCredential(JSON.stringify({ message })) ? [] : finders).toEqual([]);
    });
    fc.assert(property, { numRuns: 5000 });
  });

  test('a second redaction changes nothing', () => {
    const property = fc.property(cutUp, cutUp, (first, second) => {
      const once = redactByDefault(first + second);
      expect(redactByDefault(once)).toBe(once);
    });
    fc.assert(property, { numRuns: 2000 });
  });
});

// At this size, anything quadratic would take minutes.
test.each([
  'token: a ',
  'password:',
  'secret data:{',
  'stringData:\n ',
  'value:',
  'key,Value:',
  'mysql -p ',
  'curl -u ',
  'https://a',
  'Authorization: A ',
  'sk-',
  'password: a b ',
  'name:token ',
  'token for a ',
  '\\',
])('default redaction gets through 500 kB of %j', (piece) => {
  const text = `${piece.repeat(500_000 / piece.length)} password=${SECRET}`;
  expect(redactByDefault(text)).not.toContain(SECRET);
});
