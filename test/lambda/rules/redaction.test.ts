// slow: its inputs are large
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toRecord } from '../../../lambda/model/record.js';
import { applyRules, redactByDefault } from '../../../lambda/rules/apply.js';
import { mayHoldCredential } from '../../../lambda/rules/credentials/hide.js';
import { anEvent, RECORDING } from '../../support/events.js';
import { applied, provenance } from '../../support/rules.js';

describe('default redaction', () => {
  const SECRETS = [
    ['dial postgres://app:s3cr3t@db:5432/cart: timeout', 'dial postgres://app:[redacted]@db:5432/cart: timeout'],
    ['redis://:p@ss:s3cr3t@cache/0 as me@example.com', 'redis://:[redacted]@cache/0 as me@example.com'],
    ['amqp://app:s3c/r3t@mq', 'amqp://app:[redacted]@mq'],
    ['app:s3cr3t@tcp(db:3306)/cart', 'app:[redacted]@tcp(db:3306)/cart'],
    ['sent Bearer s3cr3t.0123456789 again', 'sent Bearer [redacted] again'],
    ['Authorization: Basic c2VjcmV0', 'Authorization: Basic [redacted]'],
    ['got eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.c2ln.', 'got [redacted].'],
    [`key ${'AKIA'}IOSFODNN7EXAMPLE is unknown`, 'key [redacted] is unknown'],
    ['aws_secret_access_key = s3c/r3t+x', 'aws_secret_access_key = [redacted]'],
    [`bad -----BEGIN RSA ${'PRIVATE'} KEY-----\nAAAA\n-----END RSA PRIVATE KEY----- here`, 'bad [redacted] here'],
    [`cut -----BEGIN ${'PRIVATE'} KEY-----\nAAAA`, 'cut [redacted]'],
    ['--password=s3c&r3t --user=me', '--password=[redacted] --user=me'],
    ['Get "http://app/?access_token=s3cr3t&page=2": EOF', 'Get "http://app/?access_token=[redacted]&page=2": EOF'],
    ['DB_PASSWORD="s3 cr3t" next', 'DB_PASSWORD=[redacted] next'],
    ['Server=db;Pwd=s3cr3t;Uid=me', 'Server=db;Pwd=[redacted];Uid=me'],
    ['{"user":"me","password": "s3\\"cr3t"}', '{"user":"me","password": "[redacted]"}'],
    ['body "{\\"clientSecret\\":\\"s3cr3t\\"}"', 'body "{\\"clientSecret\\":\\"[redacted]\\"}"'],
  ];
  test.each(SECRETS)('hides the secret in %s', (message, expected) => {
    const record = applied({ message });
    expect(record).toMatchObject({ message: expected, redacted: true });
    expect(JSON.parse(record.raw).message).toBe(expected);
    expect(redactByDefault(expected)).toBe(expected);
  });

  test.each([
    'MountVolume.SetUp failed for volume "token" : secret "db" not found',
    "Error: couldn't find key password in Secret shop/db",
    `Pulling image "docker://nginx:1.27@sha256:${'0123456789abcdef'.repeat(4)}"`,
    `Pulled "registry.example:5000/app:v1@sha256:${'0123456789abcdef'.repeat(4)}"`,
    'Get "https://registry.example:8443/v2/@scope/app": failed to fetch oauth token: unexpected status',
    'invalid bearer token, Bearer realm="https://auth.example/token"',
    'FATAL: password authentication failed for user "app"',
    'automountServiceAccountToken=false secret="shop/db" PWD=/app',
  ])('leaves alone: %s', (message) => {
    expect(applied({ message })).toEqual(toRecord(anEvent('a', { message }), provenance));
  });

  test('leaves every Event of the recording alone', () => {
    expect(RECORDING.filter(({ object }) => applyRules(object, provenance).redacted)).toEqual([]);
  });

  test('finds a secret that lies across the cut of the message', () => {
    expect(applied({ message: `${' '.repeat(8170)}postgres://app:s3cr3t-and-more@db` }).message).not.toContain(
      's3cr3t',
    );
  });

  test('can be turned off', () => {
    expect(applied({ message: 'password=x' }, 'defaultRedaction: no').message).toBe('password=x');
  });

  const PIECES = SECRETS.flatMap(([message]) => message.split(/(\W)/)).filter(Boolean);

  test('the quick look misses nothing that the patterns would find', () => {
    const cutUp = fc.tuple(
      fc.constantFrom(...SECRETS.map(([it]) => it)),
      fc.nat(40),
      fc.array(fc.constantFrom(...PIECES), { maxLength: 3 }),
    );
    fc.assert(
      fc.property(cutUp, ([secret, at, pieces]) => {
        const message = secret.slice(0, at) + pieces.join('') + secret.slice(at + 1);
        if (redactByDefault(message) !== message) expect(mayHoldCredential(JSON.stringify({ message }))).toBe(true);
      }),
      { numRuns: 5000 },
    );
  });

  // At this size, anything quadratic would take hours and not milliseconds.
  test.each([
    '://a:',
    '://a:b',
    'a:',
    'eyJ',
    'eyJaaaa.',
    'password=',
    'token="',
    'token":"\\',
    'bearer ',
    '-----BEGIN PRIVATE KEY-----',
    ' ',
    'A',
  ])('gets through 1.4 MB of "%s"', (piece) => {
    const filler = piece.repeat(1_400_000 / piece.length);
    for (const start of ['', 'password=', 'a://a:', 'eyJ'])
      expect(redactByDefault(start + filler)).toBeTypeOf('string');
  });
});
