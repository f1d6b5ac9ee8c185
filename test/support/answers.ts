// Small inputs from which a wrong answer is easily given, and the right ones. Each engine is held to them.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { importKey } from '../../lambda/log/keys.js';
import { identityOf, importHash, toLine, toRecord } from '../../lambda/model/record.js';
import { DAY, dayOf } from '../../lambda/time.js';
import { at, MIDNIGHT } from './story.js';

const CASES = [
  ...['reused-name', 'no-metadata', 'node-eviction', 'old-pod', 'scheduled-to-node'],
  ...['static-pod', 'indexed-job', 'generated-job', 'long-name', 'rollout'],
];

/** The files' today is 2026-12-25, and Athena's saved queries go by the real one. */
export function eventsOf(name) {
  const text = readFileSync(`test/fixtures/answers/${name}.ndjson`, 'utf8');
  const moved = text.replace(/2026-12-(\d\d)T/g, (_, day) => `${dayOf(MIDNIGHT + (day - 25) * DAY)}T`);
  return moved
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Files Events as `import` does: by the day of their time. */
export async function importEvents(archive, cluster, events) {
  const days = new Map();
  for (const event of events) {
    const record = toRecord(event, { cluster, origin: 'import', collectedAt: at(0) });
    const day = record.last_seen.slice(0, 10);
    days.set(day, [...(days.get(day) ?? []), record]);
  }
  for (const [day, records] of days) {
    await archive.putIfAbsent(
      importKey(cluster, day, importHash(records.map(identityOf))),
      gzipSync(records.map(toLine).join('')),
    );
  }
}

/** All the cases in one cluster, each with its name as its Events' `action`. */
export function writeAnswers(archive, cluster) {
  return importEvents(
    archive,
    cluster,
    CASES.flatMap((action) => eventsOf(action).map((event) => ({ ...event, action }))),
  );
}

const ask = (name, select, rows, rest = '') => [
  name,
  `SELECT ${select} FROM occurrences WHERE cluster = 'answers' AND action = '${name}' ${rest}`,
  rows,
];
const oneWorkload = (name, workload, n) => ask(name, 'workload, count(*) AS n', [{ workload, n }], 'GROUP BY 1');

/** A case, SQL on what `writeAnswers` wrote to the cluster `answers`, and its rows. */
export const ANSWERS = [
  ask('reused-name', 'sum(occurrences) AS n, max(counted_from) AS latest', [{ n: 3, latest: at((16 - 5 * 24) * 60) }]),
  ask('no-metadata', 'sum(occurrences) AS n', [{ n: 21 }]),
  ask('scheduled-to-node', 'node', [{ node: 'ip-10-2-8-17.ec2.internal' }]),
  oneWorkload('static-pod', 'kube-apiserver', 2),
  oneWorkload('indexed-job', 'render', 4),
  oneWorkload('generated-job', 'db-migrate', 2),
  oneWorkload('long-name', 'billing-monthly-statement-export-to-cold-storage-eu1', 3),
  oneWorkload('rollout', 'checkout', 3),
];

export const told = ({ name, reason }) => `${name} ${reason}`;

const LOST = 'ip-10-0-2-22.ec2.internal';

/** A case, a node, and what is `told` of it since midnight. */
export const NODE_STORIES = [
  [
    'node-eviction',
    LOST,
    [
      ...[`${LOST} RegisteredNode`, 'redis-0 Scheduled', 'redis-0 Pulling', 'redis-0 Started', 'redis-0 NodeNotReady'],
      ...[`${LOST} NodeNotReady`, 'redis-0 TaintManagerEviction', `${LOST} SpotInterrupted`, 'redis-0 Killing'],
    ],
  ],
  ['old-pod', 'n1', ['db-0 NodeNotReady', 'n1 NodeNotReady']],
];
