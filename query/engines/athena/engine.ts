import pMap from 'p-map';
import { DAY_FILE_COLUMNS, EVENTS_PARQUET } from '../../../lambda/catalog/views.js';
import { type DayFiles, readDayFiles } from '../../../lambda/days/files.js';
import type { Storage } from '../../../lambda/stores/open.js';
import { type ChooseDays, daysBefore, daysInRange, PARALLEL_CLUSTERS } from '../../plan/days.js';
import { orWithoutDayFiles, type Snapshot } from '../../plan/snapshot.js';
import { type Engine, QueryError, type Result, type Scope } from '../engine.js';
import { defineTables, mentions, needsOf, RAW_COLUMNS, type TableDefinition } from '../tables.js';
import { Athena, UnstoppedError } from './api.js';
import { type AthenaTables, findTables } from './find-tables.js';
import { type Partition, sqlScans, toPartitions, warnOfChanged } from './partitions.js';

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
    let asLines = partitions.filter(({ isParquet }) => isParquet);
    if (rawOf !== undefined && asLines.length > 0) {
      const wanted = new Set<string>();
      const { blocks } = await ask(`SELECT DISTINCT cluster, dt FROM (${rawOf}) AS wanted`);
      for await (const rows of blocks) for (const { cluster, dt } of rows) wanted.add(`${cluster} ${dt}`);
      asLines = asLines.filter(({ cluster, day }) => wanted.has(`${cluster} ${day}`));
    }
    await warnOfChanged(scope, dayFiles, asLines);
    const days = partitions.map((it) => (asLines.includes(it) ? { ...it, isParquet: false } : it));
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

const BLANK = String.raw`(?:\s|--[^\n]*(?:\n|$)|/\*(?:[^*]|\*(?!/))*\*/)*`;
const OWN_WITH = new RegExp(String.raw`^(${BLANK})(WITH\b(?:\s+RECURSIVE\b)?)`, 'i');
const IS_QUERY = new RegExp(String.raw`^${BLANK}(?:\(|(?:SELECT|WITH|VALUES|TABLE)\b)`, 'i');

const TEXT_OR_NAME = /'[^']*'|--[^\n]*|\/\*[\s\S]*?\*\/|("[^"]*")/g;

/** The SQL less its strings and comments, in which a table's name is only text. */
function codeIn(sql: string): string {
  return sql.replace(TEXT_OR_NAME, (_, quotedName?: string) => quotedName ?? ' ');
}

/** Athena's limit, in bytes. */
const MAX_STATEMENT = 262_144;

/**
 * Athena has no views of a reader's own, so each statement begins by defining the tables that it names. `relocate`
 * gives the places in one of Athena's messages as they are in the SQL that was asked.
 */
function toStatement(sql: string, tables: TableDefinition[]): { text: string; relocate(message: string): string } {
  if (!IS_QUERY.test(sql)) throw new QueryError('on Athena, only a query runs: begin with SELECT or WITH.');
  const used: TableDefinition[] = [];
  for (const table of tables.toReversed()) {
    if ([sql, ...used.map((it) => it.sql)].some((text) => mentions(text, table.name))) used.unshift(table);
  }
  const body = sql.replace(/;\s*$/, '');
  if (used.length === 0) return { text: body, relocate: (message) => message };

  // A query has one WITH. Its own list goes on after ours, with every character in its place.
  const keywords = OWN_WITH.exec(body)?.[2];
  const rest = body.replace(OWN_WITH, (_, blank: string, words: string) => blank + words.replace(/\S/g, ' '));
  const definitions = used.map(({ name, sql }) => `${name} AS (${sql})`).join(',\n');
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
