import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { toRecord } from '../../../lambda/archive/record.js';
import { applyRules } from '../../../lambda/rules/apply.js';
import { parseRules } from '../../../lambda/rules/parse.js';
import { mayHoldCredential, redactByDefault } from '../../../lambda/rules/redaction.js';
import { anEvent, RECORDING } from '../../support/events.js';
import { World } from '../../support/world.js';

const provenance = { cluster: 'prod', origin: 'list', collectedAt: '2026-12-25T05:00:00.000Z' };
const applied = (fields, rules = '') => applyRules(anEvent('a', fields), provenance, parseRules(rules));

describe('include and exclude', () => {
  const rules = `
include:
  - type: Warning
  - namespace: [prod-*, payments, 007]
exclude:
  - { reason: Pull*, kind: Pod }
  - message: '*[debug]?'
`;
  test.each([
    ['Warning', 'shop', 'Pod', 'BackOff', '', true],
    ['Normal', 'shop', 'Pod', 'Started', '', false],
    ['Normal', 'prod-eu', 'Pod', 'Started', '', true],
    ['Normal', 'not-prod-eu', 'Pod', 'Started', '', false],
    ['Normal', '007', 'Pod', 'Started', '', true],
    ['Warning', 'payments', 'Pod', 'Pulling', '', false],
    ['Warning', undefined, 'Node', 'Pulling', '', true],
    ['Warning', 'shop', 'Pod', 'BackOff', `${'line\n'.repeat(2000)}[debug]😀`, false],
    ['Warning', 'shop', 'Pod', 'BackOff', 'd!', true],
  ])('%s in %s about a %s, %s: %#', (type, namespace, kind, reason, message, isKept) => {
    expect(applied({ type, reason, message, involvedObject: { namespace, kind } }, rules) !== undefined).toBe(isKept);
  });

  test.each([
    ['Error', 'Error'],
    ['\\warning', 'warning'],
  ])('the unusual type %s can be named', (glob, type) => {
    const only = `include: [{ type: ${glob} }]`;
    expect([applied({ type }, only)?.type, applied({ type: 'Warning' }, only)]).toEqual([type, undefined]);
  });

  test('a run in which everything is filtered still advances', async () => {
    const world = new World({ request: { rules: parseRules('exclude: [{ name: "*" }]') } });
    await world.run();
    world.source.create('a');
    expect(await world.run()).toMatchObject({ seen: 1, filtered: 1, batches: [], resourceVersion: '101' });
    expect(await world.run()).toMatchObject({ alreadyArchived: 1, filtered: 0 });
  });
});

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

test.each([
  [
    'exclude:\n- reason: a\n- reasn: b',
    /^rules\.yaml: exclude\[1\] has the unknown field "reasn"\. Did you mean reason\?/,
  ],
  ['excludes: []', /the top level has the unknown field "excludes"\. Did you mean exclude\?/],
  ['exclude:\n  reason: a', /exclude must be a list/],
  ['exclude:\n- reason:', /exclude\[0\]\.reason must be a glob/],
  ['exclude:\n- reason: “Pull*”', /exclude\[0\]\.reason\[0\] starts or ends with a curly quote/],
  ...['warning', 'WARNING', 'Warning.', 'Warnings'].map((it) => [`include:\n- type: ${it}`, /is not quite Warning/]),
  ['include:\n- type: Ｗarning', /include\[0\]\.type\[0\] has a character that is not plain ASCII/],
  ['include:\n- reason: " BackOff"', /starts or ends with a space/],
  ['{"include": [{"type": null}]}', /is null/],
  ['include:\n- kind: pod', /starts in lower case/],
  ['include:\n- namespace: shop, payments', /a character that no namespace has.*a list such as/],
  ['exclude:\n- {}', /exclude\[0\] has no field/],
  ['exclude:\n- name: *-canary', /line 2: .*Put quotes around a glob/],
  ['exclude: []\nexclude: []', /line 2: not valid YAML \(duplicated mapping key\)/],
  ['exclude: []\n---\ninclude: []', /several YAML documents/],
  ['include: []', /include is empty, so nothing would be archived/],
  ['redact:\n- pattern: (?<=a', /redact\[0\]\.pattern is not valid RE2/],
  ['redact:\n- pattern: a*', /redact\[0\]\.pattern matches the empty text/],
  ['redact:\n- pattern: a\n  with: [redacted]', /redact\[0\]\.with must be text\. Quote it/],
  ['defaultRedaction: maybe', /defaultRedaction must be true or false/],
])('a bad rules file names the place: %j', (text, message) => {
  expect(() => parseRules(text, 'rules.yaml')).toThrow(message);
});
