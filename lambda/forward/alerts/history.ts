// Fills a new baseline from the archive, newest day first: from the rollups that compaction keeps, else from the log.

import { buffer } from 'node:stream/consumers';
import { readDayFile, readIndex } from '../../days/files.js';
import { folded } from '../../days/index-file.js';
import { LookBack } from '../../days/look-back.js';
import { eventVersionOf, Versions } from '../../days/versions.js';
import { besideDayFileKey, dayPrefix } from '../../log/keys.js';
import { listDays, listObjects } from '../../log/listing.js';
import { type Log, readListed } from '../../log/reader.js';
import { readLines } from '../../log/record-lines.js';
import { riseOf } from '../../model/fold.js';
import { PLANNED, Stops } from '../../model/planned.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { BASELINE } from '../../model/status.js';
import { isTrouble, knownOf } from '../../model/trouble.js';
import { dayOf } from '../../time.js';
import type { Baseline } from './baseline.js';
import type { Hit } from './window.js';

interface Day {
  troubles: [record: Parameters<Baseline['add']>[0], hit: Hit][];
  /** The time of its earliest record of any kind. */
  earliest: number;
}

const READ_AHEAD = 16;

/** A baseline that has not begun, begins at `start`. What there is no time for is left to the next call. */
export async function readHistory(baseline: Baseline, log: Log, start: number, hasTime: () => boolean): Promise<void> {
  const { progress } = baseline;
  const { archive, cluster, end } = log;
  progress.startedAt ??= start;
  const { startedAt } = progress;
  const { index } = await readIndex(archive, cluster);
  const past = new LookBack(archive, cluster);
  const isUnread = (day: string): boolean =>
    day >= dayOf(Math.max(0, startedAt - BASELINE)) && day <= dayOf(startedAt) && day < (progress.readFrom ?? '9');

  for (const day of (await listDays(archive, cluster)).filter(isUnread).reverse()) {
    const rollup = folded(index.get(day))?.fold.rollup;
    // A rollup that is gone or damaged is only a shortcut less.
    const quickly = rollup && (await fromRollup(log, day, rollup.sha256).catch(() => undefined));
    const read = quickly ?? (await fromLog(log, day, past, hasTime));
    if (!read || !hasTime()) return;
    for (const [record, hit] of read.troubles) if (hit[1] < startedAt) baseline.add(record, hit);
    progress.coveredFrom = Math.min(progress.coveredFrom ?? startedAt, Math.max(read.earliest, Date.parse(day)));
    progress.readFrom = day;
  }
  progress.coveredFrom = Math.min(progress.coveredFrom ?? Number.POSITIVE_INFINITY, Date.parse(end.createdAt));
  progress.isWhole = true;
}

const COLUMNS = ['namespace', 'kind', 'workload', 'type', 'reason', 'action', 'message'];
const COUNTING = ['occurrences', 'span_ms', 'last_seen', 'collected_at'];

async function fromRollup({ archive, cluster }: Log, day: string, sha256: string): Promise<Day> {
  const bytes = await buffer(readDayFile(archive, besideDayFileKey(cluster, day, 'rollup', sha256), sha256));
  const { readRowGroups } = await import('../../days/read-rows.js');
  const rows: Record<string, unknown>[] = [];
  for await (const group of readRowGroups(bytes, [...COLUMNS, ...COUNTING])) rows.push(...group);
  const read: Day = { troubles: [], earliest: Number.POSITIVE_INFINITY };
  for (const row of rows) {
    const last = Number(row.last_seen ?? row.collected_at);
    const hit: Hit = [last - Number(row.span_ms), last, Number(row.occurrences)];
    const record = Object.fromEntries(COLUMNS.map((name) => [name, (row[name] ?? undefined) as string | undefined]));
    if (isTrouble(record) && record.action !== PLANNED) read.troubles.push([record, hit]);
    read.earliest = Math.min(read.earliest, hit[0]);
  }
  return read;
}

/** Undefined if the time ran out. */
async function fromLog(log: Log, day: string, past: LookBack, hasTime: () => boolean): Promise<Day | undefined> {
  const { archive, cluster } = log;
  const [records, versions, stops] = [[] as RecordColumns[], new Versions(), new Stops()];
  const read: Day = { troubles: [], earliest: Number.POSITIVE_INFINITY };
  const objects = await listObjects(archive, dayPrefix(cluster, day));
  for await (const object of readListed(archive, objects, { ahead: READ_AHEAD, skipDeleted: true })) {
    if (!hasTime()) return undefined;
    for await (const lines of readLines(object)) {
      stops.add(lines.map(({ record }) => record));
      for (const { record } of lines) {
        read.earliest = Math.min(read.earliest, recordTime(record));
        if (!isTrouble(record)) continue;
        records.push(record);
        versions.add(eventVersionOf(record));
      }
    }
  }

  const order = versions.order();
  const events = versions.latest(order);
  const { found } = await past.find(events, day);
  for (const [place, row] of order.entries()) {
    const record = records[row] as RecordColumns;
    const before = order[place - 1];
    const isFirst = !versions.isSameEvent(row, before);
    const previous = isFirst ? found.at(events.find(versions.at(row)) as number) : versions.at(before as number);
    const { occurrences, span_ms } = riseOf(record, previous);
    const hit: Hit = [recordTime(record) - span_ms, recordTime(record), occurrences];
    if (!(knownOf(record).followsStop && stops.isStopping(record, hit[0]))) read.troubles.push([record, hit]);
  }
  return read;
}
