// A log of one-minute batches, written without a collector so that months of it take minutes.

import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import pMap from 'p-map';
import { encodeBatch } from '../lambda/log/header.js';
import { batchKey } from '../lambda/log/keys.js';
import type { KubeEvent } from '../lambda/model/event.js';
import { toLine, toRecord } from '../lambda/model/record.js';
import { DAY, dayOf, formatTime, MINUTE } from '../lambda/time.js';
import { typicalEvent } from './events.js';

export const CLUSTER = 'bench';
export const RUNS_A_DAY = 1440;

/** A warning repeats each minute for this many, with a rising count. */
const REPEATS = 10;

export interface Log {
  start: number;
  runs: number;
  /** In each batch. A fifth are warnings. */
  records: number;
  /** Between runs. @default - a minute */
  interval?: number;
}

/** Each warning's version is one occurrence. */
export const warningsIn = ({ records }: Log, runs: number): number => (runs * records) / 5;

/** As the collector does, it ends each day with an empty batch. */
export async function writeLog(log: Log, put: (key: string, body: Buffer) => unknown): Promise<void> {
  const { interval = MINUTE } = log;
  const runsADay = DAY / interval;
  const write = async (run: number): Promise<void> => {
    const now = log.start + run * interval + 1000;
    const batch = run + 1 + Math.floor(run / runsADay);
    if (run > 0 && run % runsADay === 0) {
      await put(
        batchKey(CLUSTER, { day: dayOf(now - interval), batch: batch - 1 }),
        encode(log, run - 1, batch - 1, [], now),
      );
    }
    const provenance = { cluster: CLUSTER, origin: 'list', collectedAt: formatTime(now), batch } as const;
    const lines = Array.from({ length: log.records }, (_, offset) =>
      toLine(toRecord(eventOf(log, run, offset), provenance)),
    );
    await put(batchKey(CLUSTER, { day: dayOf(now), batch }), encode(log, run, batch, lines, now));
  };
  await pMap(Array(log.runs).keys(), write, { concurrency: 8 });
}

function eventOf({ start, records, interval = MINUTE }: Log, run: number, offset: number): KubeEvent {
  const firstRun = offset % 5 === 4 ? run - (run % REPEATS) : run;
  const index = firstRun * records + offset;
  const event = typicalEvent(index, start + firstRun * interval);
  const uid = `${createHash('md5').update(String(index)).digest('hex')}`;
  event.metadata = { ...event.metadata, uid, resourceVersion: String(run * records + offset + 1) };
  event.count = run - firstRun + 1;
  event.lastTimestamp = formatTime(start + run * interval);
  return event;
}

function encode(
  { start, records, interval = MINUTE }: Log,
  run: number,
  batch: number,
  lines: string[],
  now: number,
): Buffer {
  const text = Buffer.from(lines.join(''));
  const checkpoint = {
    format: 1,
    nextBatch: batch + 1,
    day: dayOf(now),
    createdAt: formatTime(start),
    resourceVersion: String((run + 1) * records),
    coveredUntil: formatTime(start + run * interval + 1000),
  } as const;
  const sha256 = createHash('sha256').update(text).digest('hex');
  const header = { format: 1, checkpoint, count: lines.length, sha256, runId: String(run), trigger: 'cli' } as const;
  const quietUntil = formatTime(start + (lines.length > 0 ? run - 1 : run) * interval + 1000);
  return encodeBatch({ ...header, quietUntil }, [gzipSync(text, { level: 1 })]);
}
