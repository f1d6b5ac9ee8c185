import { join } from 'node:path';
import pMap from 'p-map';
import type { Column } from '../../lambda/archive/columns.js';
import { sqlText } from '../../lambda/archive/sql.js';
import { EVENTS, EVENTS_RAW, GAPS, OCCURRENCES_ACROSS_DAYS, type Table } from '../../lambda/archive/views.js';
import { messageOf } from '../../lambda/errors.js';
import { type ChooseDays, daysBefore, daysInRange } from '../days.js';
import {
  HISTORY,
  HISTORY_SCHEMA,
  type OpenEngine,
  QueryError,
  type Result,
  type Scope,
  WIDER_SCHEMA,
} from '../engine.js';
import { sqlInRange } from '../range.js';
import { sqlSelected } from '../selector.js';
import { Cache } from './cache.js';
import { Database, SQL_TYPES } from './database.js';
import { listSegments, type Segment, segmentName, writeSegment } from './segments.js';

const PARALLEL_SEGMENTS = 3;

/** Answers on this machine, from a cache of the days that the range needs. */
export const openDuckDb: OpenEngine = async (given) => {
  const cache = new Cache();
  const closing = new AbortController();
  const scope = { ...given, signal: AbortSignal.any([given.signal, closing.signal]) };
  let database: Database | undefined;
  let lookingBack: Promise<void> | undefined;
  const close = async (): Promise<void> => {
    closing.abort();
    await database?.close();
    // Whoever asked for it gets its failure.
    await lookingBack?.catch(() => {});
    cache.close();
  };
  try {
    const opened = await Database.open(join(cache.workFolder, 'spill'));
    database = opened;
    const files = await fetchSegments(scope, daysInRange, opened, cache);
    await createTables(opened, files, scope);
    const lookBack = (): Promise<void> => {
      lookingBack ??= fetchSegments(scope, daysBefore, opened, cache).then((older) =>
        createHistory(opened, [...older, ...files]),
      );
      return lookingBack;
    };
    return { ask: (sql) => ask(opened, sql), lookBack, close };
  } catch (error) {
    await close();
    throw error;
  }
};

function ask(database: Database, sql: string): Promise<Result> {
  return database.run(sql).catch((error: unknown) => {
    throw new QueryError(messageOf(error));
  });
}

/** Gives the paths of their Parquet files. Whether it fails or not, nothing is still being written when it ends. */
async function fetchSegments(scope: Scope, choose: ChooseDays, database: Database, cache: Cache): Promise<string[]> {
  const { archive, onProgress } = scope;
  const segments = await listSegments(scope, choose);
  const objectsTotal = segments.reduce((sum, { objects }) => sum + objects.length, 0);
  let objectsRead = 0;
  const failure = new AbortController();
  const signal = AbortSignal.any([scope.signal, failure.signal]);

  const fetchSegment = async (segment: Segment): Promise<string[]> => {
    try {
      signal.throwIfAborted();
      onProgress?.({ objectsRead, objectsTotal });
      const write = (to: string): Promise<void> => writeSegment({ archive, database, signal }, segment, to);
      const path = await cache.get(segmentName(archive, segment), write);
      objectsRead += segment.objects.length;
      onProgress?.({ objectsRead, objectsTotal });
      return [path];
    } catch (error) {
      failure.abort(error);
      return [];
    }
  };
  // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
  await database.run('SET threads = 1');
  const paths = await pMap(segments, fetchSegment, { concurrency: PARALLEL_SEGMENTS });
  await database.run('RESET threads');
  signal.throwIfAborted();
  return paths.flat();
}

/** Athena's tables and views, held to the range and the selector. */
async function createTables(database: Database, files: string[], { gaps, range, selector = [] }: Scope): Promise<void> {
  const views = [{ name: EVENTS_RAW.name, sql: sqlRecords(files) }, EVENTS, OCCURRENCES_ACROSS_DAYS];
  const records = `${WIDER_SCHEMA}.${EVENTS_RAW.name}`;
  const inScope = `${sqlInRange(range, records)} AND ${sqlSelected(selector, records)}`;
  const statements = [
    `CREATE SCHEMA ${WIDER_SCHEMA}`,
    `SET search_path = '${WIDER_SCHEMA},main'`,
    ...views.map(({ name, sql }) => `CREATE VIEW ${WIDER_SCHEMA}.${name} AS ${sql}`),
    ...views.map(({ name }) => `CREATE VIEW main.${name} AS SELECT * FROM ${WIDER_SCHEMA}.${name} WHERE ${inScope}`),
    `CREATE VIEW main.${GAPS.name} AS ${sqlRows(GAPS, gaps)}`,
  ];
  await database.run(statements.join(';\n'));
}

async function createHistory(database: Database, files: string[]): Promise<void> {
  await database.run(`CREATE SCHEMA ${HISTORY_SCHEMA};
    CREATE VIEW ${HISTORY} AS WITH ${EVENTS_RAW.name} AS (${sqlRecords(files)}) ${EVENTS.sql}`);
}

function sqlRecords(files: string[]): string {
  if (files.length === 0) return sqlRows(EVENTS_RAW, []);
  return `SELECT * FROM read_parquet([${files.map(sqlText).join(', ')}], hive_partitioning = false)`;
}

/** A SELECT of these rows, whose columns have their types even where there are none. */
function sqlRows({ columns, partitions }: Table, rows: object[]): string {
  const all: Column[] = [...columns, ...partitions];
  const cell = ({ name, type }: Column): string => `CAST(line ->> '${name}' AS ${SQL_TYPES[type]}) AS ${name}`;
  return `SELECT ${all.map(cell).join(', ')} FROM unnest(CAST(CAST(${sqlText(JSON.stringify(rows))} AS JSON) AS JSON[])) AS lines(line)`;
}
