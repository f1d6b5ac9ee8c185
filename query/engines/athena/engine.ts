import pMap from 'p-map';
import { DAY_FILE_COLUMNS, EVENTS_PARQUET } from '../../../lambda/catalog/views.js';
import { type DayFiles, readDayFiles } from '../../../lambda/days/files.js';
import type { Storage } from '../../../lambda/stores/open.js';
import { type ChooseDays, daysBefore, daysInRange, PARALLEL_CLUSTERS } from '../../plan/days.js';
import { orWithoutDayFiles, type Snapshot } from '../../plan/snapshot.js';
import { type Engine, QueryError, type Result, type Scope } from '../engine.js';
import { defineTables, mentions, needsOf, RAW_COLUMNS } from '../tables.js';
import { Athena, UnstoppedError } from './api.js';
import { type AthenaTables, findTables } from './find-tables.js';
import { type Partition, sqlScans, toPartitions, warnOfChanged } from './partitions.js';
import { codeIn, toStatement } from './statement.js';

/** Once for all the ranges of a reader. Athena is for ranges too long to list, so it takes the day files on trust. */
export async function prepareAthena(
  { archive, openDays }: Storage,
  workgroup: true | string,
  { clusters, signal, onWarning }: Pick<Scope, 'clusters' | 'signal' | 'onWarning'>,
): Promise<Pick<Snapshot, 'trusted'> & { openEngine(scope: Scope): Promise<Engine> }> {
  const wanted = { archive: archive.url, workgroup: workgroup === true ? undefined : workgroup };
  const athenaTables = await findTables(wanted, signal);
  const days = await openDays();
  const read = async (cluster: string) =>
    [cluster, await orWithoutDayFiles(readDayFiles(archive, days, cluster), cluster, onWarning)] as const;
  const trusted = new Map(await pMap(clusters, read, { concurrency: PARALLEL_CLUSTERS }));
  return { trusted, openEngine: (scope) => openAthena(scope, athenaTables, trusted) };
}

/** Answers in Athena. It fetches no record: it only works out which days each statement may read. */
export async function openAthena(
  scope: Scope,
  athenaTables: AthenaTables,
  dayFiles: Map<string, DayFiles | undefined>,
): Promise<Engine> {
  const { archive, clusters, range } = scope;
  const { database } = athenaTables;
  const closing = new AbortController();
  const signal = AbortSignal.any([scope.signal, closing.signal]);
  signal.throwIfAborted();

  async function partitionsOf(choose: ChooseDays): Promise<Partition[]> {
    const ofCluster = async (cluster: string): Promise<Partition[]> =>
      toPartitions(scope, athenaTables, dayFiles.get(cluster), await choose(archive, cluster, range));
    return (await pMap(clusters, ofCluster, { concurrency: PARALLEL_CLUSTERS })).flat();
  }
  const partitions = await partitionsOf(daysInRange);
  const athena = new Athena(athenaTables, { ...scope, signal });
  const running = new Set<Promise<unknown>>();

  const sqlRecords = (days: Partition[]): string => sqlScans(database, days, DAY_FILE_COLUMNS);

  /** The days that `rawOf` gives are read as lines. With none, all are. */
  async function sqlRaw(rawOf: string | undefined): Promise<string> {
    const isChoosy = rawOf !== undefined && partitions.some(({ isParquet }) => isParquet);
    const wanted = new Set<string>();
    if (isChoosy) {
      const { blocks } = await ask(`SELECT DISTINCT cluster, dt FROM (${rawOf}) AS wanted`);
      for await (const rows of blocks) for (const { cluster, dt } of rows) wanted.add(`${cluster} ${dt}`);
    }
    const days = partitions.map((it) => ({
      ...it,
      isParquet: it.isParquet && isChoosy && !wanted.has(`${it.cluster} ${it.day}`),
    }));
    const asLines = partitions.filter(({ isParquet }, index) => isParquet && !days[index]?.isParquet);
    await warnOfChanged(scope, dayFiles, asLines);
    return sqlScans(database, days, RAW_COLUMNS);
  }

  async function ask(sql: string, rawOf?: string): Promise<Result> {
    const code = codeIn(sql);
    if (mentions(code, EVENTS_PARQUET.name)) {
      throw new QueryError(`${EVENTS_PARQUET.name} would not be held to the range. Ask events, which reads it.`);
    }
    const needs = needsOf(code, scope);
    const tables = defineTables(scope, needs, {
      records: sqlRecords(partitions),
      history: needs.history ? sqlRecords([...(await partitionsOf(daysBefore)), ...partitions]) : undefined,
      raw: needs.raw ? await sqlRaw(rawOf) : undefined,
    });
    const { text, relocate } = toStatement(sql, tables);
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
