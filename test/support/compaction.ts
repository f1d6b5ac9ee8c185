import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { ImportDraft } from '../../cli/import/import-draft.js';
import { decodeView } from '../../lambda/catalog/projection.js';
import { compact } from '../../lambda/compact/run.js';
import { toRecord } from '../../lambda/model/record.js';
import { FolderArchive, FolderDayStore } from '../../lambda/stores/folder/archive.js';
import { DAY, formatTime, HOUR, MINUTE } from '../../lambda/time.js';
import { anEvent, versionsOf } from './events.js';
import { MemoryCatalog, MemoryDays } from './fakes/days.js';
import { recordsOf } from './stored.js';

export function compactFolder(folder, request = {}, clock = Date.now) {
  const archive = new FolderArchive(folder);
  return compact({ checkAll: true, ...request }, { archive, days: new FolderDayStore(archive) }, clock);
}

/** A day file's rows, spelt as records are. */
export async function rowsOfDayFile(bytes) {
  const compressors = { GZIP: (input) => new Uint8Array(gunzipSync(input)) };
  const rows = await parquetReadObjects({ file: new Uint8Array(bytes).buffer, compressors });
  const spelt = (value) =>
    value instanceof Date ? value.toISOString() : typeof value === 'bigint' ? Number(value) : value;
  return rows.map((row) =>
    Object.fromEntries(Object.entries(row).flatMap(([name, value]) => (value === null ? [] : [[name, spelt(value)]]))),
  );
}

export const eventAt = (name, time, more = {}) =>
  anEvent(name, { firstTimestamp: formatTime(time), lastTimestamp: formatTime(time), count: 1, ...more });

/** Has a world's collector run `runs` times on each of `days` days from `start`. One Event repeats all the while. */
export async function liveDays(world, start, days, runs = 3) {
  for (let day = 0; day < days; day++) {
    for (let run = 0; run < runs; run++) {
      const time = start + day * DAY + HOUR + Math.floor((run * 22 * HOUR) / runs / MINUTE) * MINUTE;
      const count = day * runs + run + 1;
      const chronic = eventAt('chronic', time, { firstTimestamp: formatTime(start), count: count * 2 });
      if (count === 1) world.source.create('chronic', chronic);
      else world.source.rewrite('chronic', chronic);
      world.source.create(
        `once-${day}-${run}`,
        eventAt(`once-${day}-${run}`, time, { type: 'Normal', reason: 'Pulled' }),
      );
      world.now = time;
      await world.run({ eventTtl: 30 * DAY });
    }
  }
}

/** The real compactor among fakes, over a world's archive. `tables` are the template's. */
export function compactorOf(world, tables) {
  const ports = { archive: world.archive, days: new MemoryDays(world.archive), catalog: new MemoryCatalog(tables) };
  const run = (request = {}, overrides = {}) => compact(request, { ...ports, ...overrides }, () => world.now);
  const viewSql = () => decodeView(ports.catalog.tables.get('events').viewText).originalSql;

  /** The versions that Athena would give for the cluster prod, by the view's own SQL, with any repeats. */
  async function seenByAthena() {
    const objects = new Map(world.archive.objects);
    const watermark = /WHEN 'prod' THEN '(.+?)'/.exec(viewSql())?.[1] ?? '';
    const except = /cluster = 'prod' AND dt IN \((.+?)\)/.exec(viewSql())?.[1] ?? '';
    const isParquet = (key) => dayOfKey(key) <= watermark && !except.includes(dayOfKey(key));
    const lines = recordsOf(new Map([...objects].filter(([key]) => key.includes('cluster=prod/') && !isParquet(key))));
    const files = [...objects].filter(([key]) => /^days\/cluster=prod\/dt=[^/]+\/[^._]/.test(key) && isParquet(key));
    return versionsOf([...lines, ...(await Promise.all(files.map(([, bytes]) => cachedRows(bytes)))).flat()]);
  }
  return { ...ports, run, viewSql, seenByAthena };
}

const dayOfKey = (key) => /dt=([\d-]+)/.exec(key)?.[1] ?? '';

const decoded = new WeakMap();

function cachedRows(bytes) {
  if (!decoded.has(bytes)) decoded.set(bytes, rowsOfDayFile(bytes));
  return decoded.get(bytes);
}

/** As `kube-logbook import` does in a bucket. Gives the version. */
export async function importLate(archive, name, time, { marks = true, cluster = 'prod' } = {}) {
  const event = eventAt(name, time, { metadata: { name, namespace: 'shop', uid: name, resourceVersion: '1' } });
  const draft = new ImportDraft(archive, cluster);
  await draft.add(toRecord(event, { cluster, origin: 'import', collectedAt: formatTime(time) }));
  const committed = await draft.commit();
  if (marks) for (const key of committed.marks) await archive.putIfAbsent(key, Buffer.alloc(0));
  return `${name}@1`;
}
