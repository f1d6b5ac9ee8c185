import pMap from 'p-map';
import { EVENTS_PARQUET } from '../../../lambda/catalog/views.js';
import { type DayFiles, readDayFiles } from '../../../lambda/days/files.js';
import { LOOK_BACK_DAYS } from '../../../lambda/model/node.js';
import { RECORD_TIME } from '../../../lambda/model/sql.js';
import type { Storage } from '../../../lambda/stores/open.js';
import * as plan from '../../plan/days.js';
import { orWithoutDayFiles } from '../../plan/snapshot.js';
import {
  type Engine,
  type Latest,
  type Needs,
  QueryError,
  type Result,
  type Scope,
  type Statement,
  type TableDefinition,
} from '../engine.js';
import { defineTables, type RecordSources, type Scan } from '../tables.js';
import { Athena, UnstoppedError } from './api.js';
import { type AthenaTables, findTables } from './find-tables.js';
import { type Partition, scansOf, sqlRaw, toPartitions } from './partitions.js';
import { sqlPreviousRuns } from './previous-runs.js';

/** Once for all the ranges of a reader. Athena is for ranges too long to list, so it takes the day files on trust. */
export async function prepareAthena(
  { archive, openDays }: Storage,
  workgroup: true | string,
  { clusters, signal, onWarning }: Pick<Scope, 'clusters' | 'signal' | 'onWarning'>,
): Promise<(scope: Scope) => Promise<Engine>> {
  const wanted = { archive: archive.url, workgroup: workgroup === true ? undefined : workgroup };
  const athenaTables = await findTables(wanted, signal);
  const days = await openDays();
  const read = async (cluster: string) =>
    [cluster, await orWithoutDayFiles(readDayFiles(archive, days, cluster), cluster, onWarning)] as const;
  const trusted = new Map(await pMap(clusters, read, { concurrency: plan.PARALLEL_CLUSTERS }));
  return (scope) => openAthena(scope, athenaTables, trusted);
}

/** Answers in Athena. It fetches no record: it only works out which days each statement may read. */
export async function openAthena(
  scope: Scope,
  athenaTables: AthenaTables,
  dayFiles: Map<string, DayFiles | undefined>,
): Promise<Engine> {
  const { archive, clusters } = scope;
  const { database } = athenaTables;
  const closing = new AbortController();
  const signal = AbortSignal.any([scope.signal, closing.signal]);
  signal.throwIfAborted();

  const partitionsOf = (days: plan.ChosenDay[]): Partition[] =>
    clusters.flatMap((cluster) => {
      const own = days.filter((it) => it.cluster === cluster);
      return toPartitions(scope, athenaTables, dayFiles.get(cluster), own);
    });
  const days = await plan.chooseDays(scope, plan.daysInRange);
  const partitions = partitionsOf(days);
  const athena = new Athena(athenaTables, { ...scope, signal });
  const running = new Set<Promise<unknown>>();
  let previousRun: string | undefined;

  /** The days that `rawOf` gives are read as lines. With none, all are. */
  async function rawScans({ rawOf, history }: Needs): Promise<Scan[]> {
    let asLines = partitions.filter(({ isParquet }) => isParquet);
    if (rawOf !== undefined && asLines.length > 0) {
      const wanted = new Set<string>();
      const { blocks } = await ask({ sql: sqlDaysOf(rawOf), history });
      for await (const rows of blocks) for (const { cluster, dt } of rows) wanted.add(`${cluster} ${dt}`);
      asLines = asLines.filter(({ cluster, day }) => wanted.has(`${cluster} ${day}`));
    }
    const check = (it: Partition) => plan.listCompacted(scope, it, dayFiles.get(it.cluster)?.index.get(it.day));
    await pMap(asLines, check, { concurrency: plan.PARALLEL_LISTINGS });
    const read = partitions.map((it) => (asLines.includes(it) ? { ...it, isParquet: false } : it));
    return scansOf(database, read);
  }

  /** Of the earlier days, Athena reads only those that it finds it needs. */
  async function sourcesForCounts(needs: Needs): Promise<RecordSources> {
    const spans = needs.spans || scope.range.until !== undefined;
    const whole = partitionsOf(days.map(plan.asWhole));
    const lines = whole.filter(({ isParquet }) => !isParquet);
    const earlier = await plan.daysReached(archive, plan.reachingBack(lines, LOOK_BACK_DAYS));
    if (spans) previousRun ??= await sqlPreviousRuns(archive, lines);
    const records = scansOf(database, whole, spans ? previousRun : undefined);
    return { records, earlier: scansOf(database, partitionsOf(earlier)) };
  }

  async function ask({ sql, shared, ...needs }: Statement): Promise<Result> {
    if (needs.parquet) {
      throw new QueryError(`${EVENTS_PARQUET.name} would not be held to the range. Ask events, which reads it.`);
    }
    const older = needs.history ? partitionsOf(await plan.chooseDays(scope, plan.daysBefore)) : undefined;
    const tables = defineTables(scope, needs, {
      ...(needs.counts ? await sourcesForCounts(needs) : { records: scansOf(database, partitions) }),
      history: older && scansOf(database, [...older, ...partitions]),
      raw: needs.raw ? sqlRaw(await rawScans(needs)) : undefined,
    });
    const { text, relocate } = toStatement(sql, shared ? [...tables, shared] : tables);
    const query = athena.run(text);
    running.add(query);
    try {
      return await query;
    } catch (error) {
      throw error instanceof QueryError ? new QueryError(relocate(error.message)) : error;
    } finally {
      running.delete(query);
    }
  }

  async function close(): Promise<void> {
    closing.abort();
    const ends = await Promise.allSettled(running);
    athena.close();
    for (const end of ends) if (end.status === 'rejected' && end.reason instanceof UnstoppedError) throw end.reason;
  }
  return { ask, close };
}

function sqlDaysOf({ matches, by, tail }: Latest): string {
  return `SELECT DISTINCT cluster, dt FROM (
    SELECT cluster, dt FROM (
      SELECT cluster, dt, ${RECORD_TIME} AS seen, max(${RECORD_TIME}) OVER (PARTITION BY ${by}) AS latest FROM ${matches}
    ) AS versions WHERE seen = latest ${tail ? `ORDER BY seen DESC FETCH FIRST ${tail} ROWS WITH TIES` : ''}
  ) AS wanted`;
}

const BLANK = String.raw`(?:\s|--[^\n]*(?:\n|$)|/\*(?:[^*]|\*(?!/))*\*/)*`;
const OWN_WITH = new RegExp(String.raw`^(${BLANK})(WITH\b(?:\s+RECURSIVE\b)?)`, 'i');
const IS_QUERY = new RegExp(String.raw`^${BLANK}(?:\(|(?:SELECT|WITH|VALUES|TABLE)\b)`, 'i');

/** Athena's limit, in bytes. */
const MAX_STATEMENT = 262_144;

/**
 * Athena has no views of a reader's own, so each statement begins by defining the tables that it needs. `relocate`
 * gives the places in one of Athena's messages as they are in the SQL that was asked.
 */
function toStatement(sql: string, tables: TableDefinition[]): { text: string; relocate(message: string): string } {
  if (!IS_QUERY.test(sql)) throw new QueryError('on Athena, only a query runs: begin with SELECT or WITH.');
  const body = sql.replace(/;\s*$/, '');
  // A query has one WITH. Its own list goes on after ours, with every character in its place.
  const keywords = OWN_WITH.exec(body)?.[2];
  const rest = body.replace(OWN_WITH, (_, blank: string, words: string) => blank + words.replace(/\S/g, ' '));
  const definitions = tables.map(({ name, sql }) => `${name} AS (${sql})`).join(',\n');
  const prefix = `${keywords ?? 'WITH'} ${definitions}${keywords ? ',' : ''}\n`;
  if (Buffer.byteLength(prefix + rest) > MAX_STATEMENT) {
    throw new QueryError(
      'with its tables, the statement is longer than Athena takes. Ask about fewer clusters or days.',
    );
  }
  const added = prefix.split('\n').length - 1;
  return {
    text: prefix + rest,
    relocate: (message) =>
      message.replace(/\bline (\d+):/, (place, line: string) =>
        Number(line) > added ? `line ${Number(line) - added}:` : place,
      ),
  };
}
