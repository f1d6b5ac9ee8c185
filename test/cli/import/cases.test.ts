import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { cli } from '../../support/cli.js';
import { anEvent } from '../../support/events.js';
import { fixture, importing, importText, lines, readEvents, textOf } from '../../support/imports.js';
import { scratchFolder } from '../../support/scratch.js';

const sha256 = (text, encoding) => createHash('sha256').update(text).digest(encoding);

test.each([
  ['zero-time.ndjson', 0, [{ first_seen: '2026-12-20T10:00:00.000Z', last_seen: '2026-12-20T10:00:00.000Z' }]],
  ['mixed-log.log', 0, [{ name: 'web-0' }, { name: 'web-1' }, { name: 'web-2' }]],
  ['cloudwatch.json', 0, [{ name: 'web-0', count: 3 }]],
  ['debug-line.log', 2, [{ name: 'web-0' }, { name: 'apps' }]],
  [
    'snake-case.ndjson',
    0,
    [
      { kind: 'Pod', name: 'cart-0', last_seen: '2026-12-20T10:00:00.000Z', resource_version: '5091' },
      { kind: 'Pod', name: 'pay-0', last_seen: '2026-12-20T11:00:00.000Z', resource_version: '5098' },
    ],
  ],
])('%s gives its Events, and skips %i lines', async (name, skippedLines, records) => {
  expect(await readEvents(textOf(name))).toMatchObject({ records, skippedLines, unread: undefined });
});

test.each(['NaN', 'Infinity', "'2'"])('%s in a long JSON document is refused with its own line', async (value) => {
  const text = textOf('kubectl.json').replace('"count": 2', `"count": ${value}`);
  const line = text.split('\n').findIndex((it) => it.includes(`"count": ${value}`)) + 1;
  expect(line).toBeGreaterThan(1);
  await expect(readEvents(text)).rejects.toThrow(`line ${line}: the JSON is cut off or not valid`);
});

test('an audit log is refused as such', async () => {
  await expect(readEvents(textOf('audit-log.log'))).rejects.toThrow(/holds audit records.*kubectl get events/);
});

test('the command names what looks like an Event and was skipped', async () => {
  const { status, stderr, summary } = await importText(`${lines([anEvent('a')])}reason=BackOff type=Warning\n`);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/events: skipped what looks like an Event.*line 2\./)]);
  expect(summary).toMatchObject({ archived: 1, skippedLines: 1, unread: [{ count: 1, firstLine: 2 }] });
});

test.each([
  ['zero-time.ndjson', '0001-01-01', { resource_version: '5908', last_seen: '0001-01-01T00:00:00.000Z' }],
  ['snake-case.ndjson', '1970-01-01', {}],
])(
  '%s, stored under %s with its time misread, still opens and verifies beside a new import',
  async (name, day, misread) => {
    const events = textOf(name).trim().split('\n').map(JSON.parse);
    const common = { format: 1, cluster: 'old', count: 1, origin: 'import', collected_at: '2026-12-24T00:00:00.000Z' };
    const stored = events.map(({ kind, ...it }) => ({
      ...common,
      ...misread,
      uid: it.metadata.uid,
      raw: JSON.stringify(it),
    }));
    const versions = stored.map((it) =>
      it.resource_version ? `${it.uid}@${it.resource_version}` : sha256(it.raw, 'base64'),
    );
    const hash = sha256(versions.map((it) => `${it}\n`).join(''), 'hex').slice(0, 32);
    const [folder, key] = [scratchFolder(), `events/cluster=old/dt=${day}/import-${hash}.ndjson.gz`];
    mkdirSync(dirname(join(folder, key)), { recursive: true });
    writeFileSync(join(folder, key), gzipSync(lines(stored)));

    const { summary, records } = await importing([fixture(name)], { folder });
    expect(summary.archived).toBe(events.length);
    expect(records.slice(0, events.length)).toEqual(stored);
    expect(records.slice(events.length).map((it) => it.last_seen.slice(0, 10))).toEqual(events.map(() => '2026-12-20'));

    expect(await cli(['verify', '--archive', folder])).toMatchObject({ status: 0 });
    const { stdout } = await cli([
      'query',
      'SELECT count(*) AS n FROM events_raw',
      '--archive',
      folder,
      '-o',
      'ndjson',
    ]);
    expect(JSON.parse(stdout)).toEqual({ n: 2 * events.length });
  },
);
