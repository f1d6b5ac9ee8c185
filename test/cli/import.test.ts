// slow: it starts the CLI for each case
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import yaml from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { folderWorld } from '../support/archives.js';
import { cli } from '../support/cli.js';
import { anEvent, CASES, RECORDING, versionsOf } from '../support/events.js';
import { fixture, importing, importText, lines, readEvents, textOf } from '../support/imports.js';
import { scratchFile, scratchFolder } from '../support/scratch.js';
import { batchKeys, objectsIn } from '../support/stored.js';

const LIST = JSON.parse(textOf('kubectl.json'));
const [YAML, LOG] = [yaml.dump(LIST), textOf('event-logger.log')];
const fieldsOf = (records) => records.map(({ raw, collected_at, ...fields }) => fields);
const reference = await importing([fixture('kubectl.json')]);

test("kubectl's JSON becomes an object under the day of last_seen", () => {
  const { summary, records, folder, stderr } = reference;
  const objects = [expect.stringMatching(/^events\/cluster=old\/dt=2026-12-25\/import-[0-9a-f]+\.ndjson\.gz$/)];
  const counts = { seen: 3, archived: 3, alreadyArchived: 0, filtered: 0, skippedLines: 0 };
  expect(summary).toEqual({ cluster: 'old', ...counts, objects, failed: [] });
  expect([[...objectsIn(folder).keys()], stderr]).toEqual([objects, '']);
  expect(versionsOf(records)).toEqual(versionsOf(LIST.items));
  expect(records[1]).toMatchObject({ origin: 'import', count: 6, last_seen: '2026-12-25T04:46:32.000Z' });
  expect(records[1]).not.toHaveProperty('batch');
});

describe('the same three records come from', () => {
  test.each([
    ['kubectl-powershell.json', 0],
    ['kubectl-watch.json', 0],
    ['events-api.json', 0],
    ['event-logger.log', 0],
    ['eventrouter.log', 1],
    ['event-exporter.log', 3],
  ])('%s', async (name, skippedLines) => {
    const { records, summary } = await importing([fixture(name)]);
    expect(fieldsOf(records)).toEqual(fieldsOf(reference.records));
    expect(summary).toMatchObject({ archived: 3, skippedLines });
    expect(Object.keys(JSON.parse(records[0].raw))).toContain('involvedObject');
  });

  const pods = JSON.stringify({ kind: 'PodList', items: [{ metadata: { name: 'a' } }] }, null, 2);
  const podLog =
    '==== START logs for container a of pod b/c ====\n{"open": [\n==== END logs for container a of pod b/c ====\n';
  test.each([
    ['YAML', YAML],
    [
      'YAML documents, with comments and CRLF',
      `# saved\n${LIST.items.map((it) => `---\n${yaml.dump(it)}`).join('')}`.replaceAll('\n', '\r\n'),
    ],
    ['YAML without quotes', YAML.replace(/'([\d:TZ.-]+)'/g, '$1')],
    ['numbers as text', LOG.replace(/"count":(\d+)/g, '"count":"$1"')],
    ['revisions as numbers', LOG.replace(/"resourceVersion":"(\d+)"/g, '"resourceVersion":$1')],
    ['dates with slashes', LOG.replaceAll('2026-12-25T', '2026/12/25 ')],
    ['offsets with no colon', LOG.replace(/T04(:[\d:.]+)Z/g, 'T06$1+0200')],
    ["Go's own way with times", LOG.replace(/T04(:[\d:.]+)Z/g, ' 05$1 +0100 CET')],
    ['a bare array', JSON.stringify(LIST.items, null, 2)],
    ['one line with no end', JSON.stringify(LIST)],
    ['values back to back', LIST.items.map((it) => JSON.stringify(it)).join('')],
    ['a gzip', gzipSync(textOf('kubectl.json'))],
    ['two gzips joined', Buffer.concat([gzipSync(LOG.slice(0, 999)), gzipSync(LOG.slice(999))])],
    ['a gzip of UTF-16', gzipSync(readFileSync(fixture('kubectl-powershell.json')))],
    ['big-endian UTF-16', Buffer.from(`\ufeff${YAML}`, 'utf16le').swap16()],
    ['a byte order mark', `\ufeff${textOf('kubectl.json')}`],
    ['files with a byte order mark each, joined', LOG.replace(/^\{/gm, '\ufeff{')],
    ['a log that rotation left with zeros at its start', `${'\0'.repeat(99)}\n${LOG}`],
    ["JSON after kubectl's own warning", `Warning: v1 is deprecated\n${textOf('kubectl.json')}`],
    ['a cluster-info dump', `${pods}\n${podLog}${textOf('kubectl.json')}${pods}`],
    ['a log with prefixes', LOG.replace(/^\{/gm, '[pod/logger/main] 2026-12-25T04:45:43Z {')],
    ["Docker's log of a log", lines(LOG.match(/.*\n/g).map((log) => ({ log, stream: 'stdout' })))],
    ['a log with a broken line of its own', `{"level":"info","message":"cut\n${LOG}`],
    ['our own records', lines(reference.records)],
  ])('%s', async (_, content) => {
    expect(fieldsOf((await importText(content)).records)).toEqual(fieldsOf(reference.records));
  });

  test('stdin', async () => {
    const { records } = await importing(['-'], { input: gzipSync(YAML) });
    expect(fieldsOf(records)).toEqual(fieldsOf(reference.records));
  });
});

test('whatever an API server can hold is imported', async () => {
  const far = ['-0001-12-31T10:00:00Z', '10000-01-01T10:00:00Z'].map((it) => anEvent(it, { lastTimestamp: it }));
  const events = [...CASES.map(({ event }) => event), ...far];
  expect((await importText(lines(events))).records).toHaveLength(events.length);
});

test("a watch's deletions are not versions", async () => {
  expect((await importText(lines(RECORDING))).records).toHaveLength(83);
});

describe('a file in another encoding is refused by name, and nothing of it is stored', () => {
  const sound = lines(
    Array.from({ length: 3000 }, (_, index) => anEvent(`e${index}`, { message: '€\ufffd'.repeat(99) })),
  );
  const last = lines([anEvent('last', { message: 'caf\xe9' })]);
  const windows1252 = Buffer.concat([Buffer.from(sound), Buffer.from(last, 'latin1')]);
  const refusal = (place) =>
    expect.stringMatching(`${place} is not UTF-8, nor UTF-16 with a byte order mark. Save it as`);

  test.each([
    ['Windows-1252, after megabytes of UTF-8', windows1252],
    ['UTF-16 with no mark', Buffer.from(LOG, 'utf16le')],
    ['big-endian UTF-16 with no mark', Buffer.from(last, 'utf16le').swap16()],
    ['UTF-16 that was appended to UTF-8', Buffer.concat([Buffer.from(last), Buffer.from(LOG, 'utf16le')])],
    ['UTF-16 with half a character', Buffer.from(`\ufeff${last}\ud83d${last}`, 'utf16le')],
    ['UTF-8 that ends within a character', Buffer.from(`${last}€`).subarray(0, -1)],
  ])('%s', async (_, bytes) => {
    expect(await importText(bytes)).toMatchObject({ status: 1, records: [], stderr: refusal(`events`) });
  });

  test('gzipped, on stdin', async () => {
    const result = await importing(['-'], { input: gzipSync(windows1252) });
    expect(result).toMatchObject({ status: 1, records: [], stderr: refusal('stdin') });
  });
});

test.each(['utf8', 'utf16le'])('characters that lie across the chunks of a file in %s stay whole', async (encoding) => {
  const message = '😀€\ufffd'.repeat(200_000);
  const { events } = await readEvents(Buffer.from(`\ufeff${lines([anEvent('a', { message })])}`, encoding));
  expect(events.map((it) => it.message === message)).toEqual([true]);
});

test.each([[textOf('empty.json')], ['[]\n'], ['apiVersion: v1\nitems: []\nkind: List\n']])(
  '%j has 0 records',
  async (text) => {
    expect(await importText(text)).toMatchObject({ status: 0, summary: { seen: 0 }, records: [] });
  },
);

test('importing again, in any form, adds only what is new', async () => {
  const { folder } = await importing([fixture('kubectl.json')]);
  const before = objectsIn(folder);
  const again = await importing([fixture('kubectl.json'), fixture('eventrouter.log')], { folder });
  expect([again.summary.archived, again.summary.alreadyArchived, objectsIn(folder)]).toEqual([0, 6, before]);
  const nameless = lines([
    { involvedObject: {}, count: 1 },
    { involvedObject: {}, count: 2 },
  ]);
  for (const archived of [2, 0])
    expect((await importText(LOG + nameless, { folder })).summary).toMatchObject({ archived });
});

test('an import moves no checkpoint, and collect and verify go on beside it', async () => {
  const { world, folder, run } = folderWorld();
  await world.run();
  const before = await world.checkpoints.load('prod');
  await run('import', fixture('kubectl.json'), '--cluster', 'prod');
  expect(await world.checkpoints.load('prod')).toEqual(before);
  world.source.create('new');
  await world.run();
  expect(batchKeys(objectsIn(folder))).toHaveLength(3);
  expect((await run('verify')).stdout).toMatch(/^prod: ok: 4 records in 2 batches, 1 import, /);
});

test('verify finds an import that has lost a line, though it still unzips', async () => {
  const { folder, summary } = await importing([fixture('kubectl.json')]);
  const path = join(folder, summary.objects[0]);
  writeFileSync(path, gzipSync(String(gunzipSync(readFileSync(path))).replace(/.*\n/, '')));
  expect(await cli(['verify', '--archive', folder])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the hash in its name'),
  });
});

test('rules and the default redaction apply', async () => {
  const rules = scratchFile('rules.yaml', 'exclude: [{ type: Normal }]');
  const secret = lines([anEvent('a', { message: 'password=hunter2' })]);
  const { summary, records } = await importText(LOG + secret, { flags: ['--rules', rules] });
  expect(summary).toMatchObject({ seen: 7, archived: 3, alreadyArchived: 2, filtered: 2 });
  expect(JSON.stringify(records)).not.toContain('hunter2');
});

test('an empty rules file is refused, and nothing is stored unredacted', async () => {
  const [folder, rules] = [scratchFolder(), scratchFile('rules.yaml', '\n')];
  const args = ['import', fixture('kubectl.json'), '--cluster', 'old', '--archive', folder, '--rules', rules];
  expect(await cli(args)).toMatchObject({ status: 1, stderr: expect.stringMatching(/rules\.yaml is empty/) });
  expect(objectsIn(folder).size).toBe(0);
});

test("days that Athena's projection would not reach are stored, with a warning", async () => {
  const events = ['2025-06-01', '2999-01-01'].map((day) => anEvent(day, { lastTimestamp: `${day}T10:00:00Z` }));
  const { records, stderr } = await importText(lines(events));
  expect(records).toHaveLength(2);
  expect(stderr).toMatch(/-c firstDay=2025-06-01.*\n.*2999-01-01.*ends tomorrow/);
});

describe('a file is refused, and nothing of it is written', () => {
  const aliases = [...'bcdefghij'].map((it, index) => `${it}: &${it} [${`*${'abcdefghi'[index]},`.repeat(9)}]`);
  test.each([
    ['truncated.json', textOf('truncated.json'), /events, line 42: the JSON is cut off or not valid/],
    [
      'JSON cut between lines',
      textOf('kubectl.json').split('\n').slice(0, 60).join('\n'),
      /line 60: the file is cut off/,
    ],
    [
      'JSON with a comma too many',
      textOf('kubectl.json').replace('"256"', '"256",'),
      /line 21: the JSON is .*not valid/,
    ],
    ['a log cut within an Event', LOG.slice(0, -300), /line 6: /],
    ...[40, 150, 500].map((cut) => [`a log that starts ${cut} bytes into an Event`, LOG.slice(cut), /line 1: /]),
    ['a log with half an Event in the middle', LOG.replace(/"reason":"FailedCreate".*/, ''), /line 2/],
    [
      'YAML that is cut off',
      YAML.slice(0, YAML.indexOf('  - apiVersion', 900)),
      /the file is cut off, within the list/,
    ],
    ['YAML with a tab', YAML.replace('    reason:', '\treason:'), /line \d+: not valid YAML/],
    ['YAML of aliases', `items: []\nkind: List\na: &a [x]\n${aliases.join('\n')}`, /aliases repeat far too much/],
    ['a gzip that is cut off', gzipSync(LOG).subarray(0, -9), /cut off or damaged/],
    ['table.txt', textOf('table.txt'), /kubectl's table.*-o json/],
    ['a list of Pods', '{"kind":"List","items":[{"kind":"Pod"}]}', /holds no Event/],
    ['a time with no zone', LOG.replaceAll('Z"', '"'), /line 1: .*creationTimestamp is "2026-.*a time with a zone/],
    ['a date that reads two ways', lines([anEvent('a', { lastTimestamp: '01/02/2026' })]), /lastTimestamp is "01\/02/],
    ['a count that is no number', lines([anEvent('a', { series: { count: 'n/a' } })]), /series\.count is "n\/a"/],
    ['an empty file', '', /is empty/],
    ['a zip', 'PK\x03\x04rest', /Unpack it/],
    [
      'an Event that no cluster would take',
      lines([anEvent('a', { message: 'x'.repeat(8e6) })]),
      /line 1: .*over 7 MiB/,
    ],
  ])('%s', async (_, content, message) => {
    const { status, stderr, folder } = await importText(content);
    expect([status, stderr, objectsIn(folder).size]).toEqual([1, expect.stringMatching(message), 0]);
  });

  test('past the size limit, before it is read', async () => {
    const path = scratchFile('huge.log', LOG);
    truncateSync(path, 2 ** 32 + 1);
    expect(await importing([path])).toMatchObject({ status: 1, stderr: expect.stringMatching(/over 4 GiB.*split/) });
  });

  test('while the files beside it are imported', async () => {
    const { status, summary, records } = await importing([
      fixture('truncated.json'),
      'none',
      'test',
      fixture('kubectl.json'),
    ]);
    expect([status, records.length]).toEqual([1, 3]);
    expect(summary.failed.map(({ error }) => error).join('\n')).toMatch(
      /truncated\.json.*\n.*ENOENT.*\ntest is a folder/,
    );
  });
});
