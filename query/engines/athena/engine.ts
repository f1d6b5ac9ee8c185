import pMap from 'p-map';
import { columnNames, DAY_FILE_COLUMNS, EVENTS_PARQUET } from '../../../lambda/catalog/views.js';
import type { DayFiles } from '../../../lambda/days/files.js';
import { LogbookError, TransientError } from '../../../lambda/errors.js';
import { type ChooseDays, daysBefore, daysInRange, PARALLEL_CLUSTERS } from '../../plan/days.js';
import { type Engine, QueryError, type Result, type Scope } from '../engine.js';
import { defineTables, mentions, NULL_RAW_COLUMNS, needsOf, RAW_COLUMNS, sqlNoRows } from '../tables.js';
import { Athena, UnstoppedError } from './api.js';
import type { AthenaTables } from './find-tables.js';
import { type Partition, sqlScans, toPartitions, warnOfChanged } from './partitions.js';
import { toResult } from './rows.js';
import { codeIn, toStatement } from './statement.js';

/** Answers in Athena. It fetches no record: it only works out which days each statement may read. */
export async function openAthena(
  scope: Scope,
  athenaTables: AthenaTables,
  dayFiles: Map<string, DayFiles | undefined>,
): Promise<Engine> {
  const { archive, clusters, range, onAthena } = scope;
  const { workgroup, database } = athenaTables;
  const closing = new AbortController();
  const signal = AbortSignal.any([scope.signal, closing.signal]);
  signal.throwIfAborted();

  async function partitionsOf(choose: ChooseDays): Promise<Partition[]> {
    const ofCluster = async (cluster: string): Promise<Partition[]> =>
      toPartitions(scope, athenaTables, dayFiles.get(cluster), await choose(archive, cluster, range));
    return (await pMap(clusters, ofCluster, { concurrency: PARALLEL_CLUSTERS })).flat();
  }
  const partitions = await partitionsOf(daysInRange);
  const athena = new Athena(workgroup, database);
  const running = new Set<Promise<unknown>>();

  function sqlRecords(days: Partition[]): string {
    const columns = columnNames(DAY_FILE_COLUMNS);
    return (
      sqlScans(database, days, { parquet: columns, lines: columns }).join(' UNION ALL ') || sqlNoRows(DAY_FILE_COLUMNS)
    );
  }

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
    const scans = sqlScans(database, days, { parquet: NULL_RAW_COLUMNS, lines: columnNames(RAW_COLUMNS) });
    return scans.join(' UNION ALL ') || sqlNoRows(RAW_COLUMNS);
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
    const query = athena.run(text, signal, onAthena);
    running.add(query);
    const outcome = await query.finally(() => running.delete(query));
    if (outcome.kind === 'succeeded') return toResult(athena.pages(outcome.queryId, signal));
    if (outcome.kind === 'refused') throw new QueryError(relocate(outcome.reason));
    if (outcome.kind === 'may-pass') throw new TransientError(`Athena failed: "${outcome.reason}". Try again.`);
    throw new LogbookError(
      `Athena cancelled the query: "${outcome.reason}". If it met the workgroup's limit, narrow the range, or deploy with a higher scanLimitGb.`,
    );
  }

  async function close(): Promise<void> {
    closing.abort();
    const ends = await Promise.allSettled(running);
    athena.close();
    for (const end of ends) if (end.status === 'rejected' && end.reason instanceof UnstoppedError) throw end.reason;
  }
  return { ask, close };
}
