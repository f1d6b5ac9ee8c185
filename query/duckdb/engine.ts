import { join } from 'node:path';
import pMap from 'p-map';
import type { Column } from '../../lambda/archive/columns.js';
import type { Table } from '../../lambda/archive/views.js';
import { EVENTS_RAW, GAPS, sqlText, VIEWS } from '../../lambda/archive/views.js';
import { messageOf } from '../../lambda/errors.js';
import { type Engine, type OpenEngine, QueryError, type Scope, WIDER_SCHEMA } from '../engine.js';
import { sqlInRange } from '../range.js';
import { Cache } from './cache.js';
import { Database, SQL_TYPES } from './database.js';
import { listSegments, type Segment, segmentName, writeSegment } from './segments.js';

const PARALLEL_SEGMENTS = 3;

/** Answers on this machine, from a cache of the days that the range needs. */
export const openDuckDb: OpenEngine = async (scope) => {
  const cache = new Cache();
  let database: Database | undefined;
  const close = async (): Promise<void> => {
    await database?.close();
    cache.close();
  };
  try {
    database = await Database.open(join(cache.workFolder, 'spill'));
    const files = await fetchSegments(scope, database, cache);
    await createTables(database, files, scope);
    return engineOn(database, close);
  } catch (error) {
    await close();
    throw error;
  }
};

function engineOn(database: Database, close: Engine['close']): Engine {
  const ask: Engine['ask'] = (sql) =>
    database.run(sql).catch((error: unknown) => {
      throw new QueryError(messageOf(error));
    });
  return { ask, close };
}

/** Gives the paths of their Parquet files. Whether it fails or not, nothing is still being written when it ends. */
async function fetchSegments(scope: Scope, database: Database, cache: Cache): Promise<string[]> {
  const { archive, onProgress } = scope;
  const segments = await listSegments(scope);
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
      return [path];
    } catch (error) {
      failure.abort(error);
      return [];
    }
  };
  // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
  await database.run('SET threads = 1');
  const paths = await pMap(segments, fetchSegment, { concurrency: PARALLEL_SEGMENTS });
  signal.throwIfAborted();
  await database.run('RESET threads');
  return paths.flat();
}

/** Athena's tables and views, held to the range. */
async function createTables(database: Database, files: string[], { gaps, range }: Scope): Promise<void> {
  const records =
    files.length > 0
      ? `SELECT * FROM read_parquet([${files.map(sqlText).join(', ')}], hive_partitioning = false)`
      : sqlRows(EVENTS_RAW, []);
  const views = [{ name: EVENTS_RAW.name, sql: records }, ...VIEWS];
  const statements = [
    `CREATE SCHEMA ${WIDER_SCHEMA}`,
    `SET search_path = '${WIDER_SCHEMA},main'`,
    ...views.map(({ name, sql }) => `CREATE VIEW ${WIDER_SCHEMA}.${name} AS ${sql}`),
    ...views.map(
      ({ name }) => `CREATE VIEW main.${name} AS SELECT * FROM ${WIDER_SCHEMA}.${name} WHERE ${sqlInRange(range)}`,
    ),
    `CREATE VIEW main.${GAPS.name} AS ${sqlRows(GAPS, gaps)}`,
  ];
  await database.run(statements.join(';\n'));
}

/** A SELECT of these rows, whose columns have their types even where there are none. */
function sqlRows({ columns, partitions }: Table, rows: object[]): string {
  const all: Column[] = [...columns, ...partitions];
  const cell = ({ name, type }: Column): string => `CAST(line ->> '${name}' AS ${SQL_TYPES[type]}) AS ${name}`;
  return `SELECT ${all.map(cell).join(', ')} FROM unnest(CAST(CAST(${sqlText(JSON.stringify(rows))} AS JSON) AS JSON[])) AS lines(line)`;
}
