import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { columnNames, DAY_FILE_COLUMNS } from '../../../lambda/catalog/views.js';
import { messageOf } from '../../../lambda/errors.js';
import { daysBefore, daysInRange } from '../../plan/days.js';
import { type Engine, type NewBatch, QueryError, type Result, type Scope } from '../engine.js';
import { defineTables, type Needs, needsOf, RAW_COLUMNS, type RecordSources } from '../tables.js';
import { Cache } from './cache.js';
import { Database } from './database.js';
import { createFetcher, type Fetched, sqlRaw, sqlRead, sqlRecords, type Wanted } from './fetcher.js';
import { listSources, narrowToRange, type Source, writeSegment } from './sources.js';

/** The records of the batches that a watch has met, where its filters look at other records. */
const WATCHED = 'main.watched';

/** Answers on this machine. It fetches the range as it opens, and more only for a statement that needs it. */
export async function openDuckDb(given: Scope): Promise<Engine> {
  const closing = new AbortController();
  const signal = AbortSignal.any([given.signal, closing.signal]);
  const scope = { ...given, signal };
  const cache = new Cache();
  const database = await Database.open(join(cache.workFolder, 'spill')).catch((error: unknown) => {
    cache.close();
    throw error;
  });
  const fetcher = createFetcher(scope, database, cache);
  /** By what they were made for. */
  const schemas = new Map<string, Promise<string>>();
  let nameCount = 0;
  let wider: Source[] = [];
  let inRange: Source[] = [];
  let older: Source[] | undefined;

  async function ask(sql: string, rawOf?: string): Promise<Result> {
    const needs = needsOf(sql, scope);
    const isChoosy = rawOf !== undefined && wider.some(({ file }) => file);
    return run(sql, isChoosy ? await makeSchema(needs, await wantedBy(rawOf)) : await schemaFor(needs));
  }

  async function askOfBatch(sql: string, { cluster, day, ...object }: NewBatch): Promise<Result> {
    const needs = needsOf(sql, scope);
    const file = { path: join(cache.workFolder, `${newName()}.parquet`) };
    await writeSegment(database, { cluster, day, read: () => [object], signal }, file.path);

    const own = sqlRead(columnNames(DAY_FILE_COLUMNS), [file]);
    if (needs.wider) {
      await database.run(`CREATE TABLE IF NOT EXISTS ${WATCHED} AS ${own} LIMIT 0; INSERT INTO ${WATCHED} ${own}`);
    }
    const { records, history } = await fetchFor(needs);
    const withWatched = (select: string): string => `${select} UNION ALL SELECT * FROM ${WATCHED}`;
    const schema = await createTables(needs, {
      records: needs.wider ? withWatched(records) : own,
      history: history && withWatched(history),
      raw: sqlRead(columnNames(RAW_COLUMNS), [file]),
    });
    const result = await run(sql, schema);
    await database.run(`DROP SCHEMA ${schema} CASCADE`);
    await rm(file.path);
    return result;
  }

  async function close(): Promise<void> {
    closing.abort();
    await database.close();
    await fetcher.idle();
    cache.close();
  }

  async function wantedBy(rawOf: string): Promise<Wanted> {
    const wanted: Wanted = new Map();
    for await (const rows of (await ask(rawOf)).blocks) {
      for (const { cluster, dt, batch } of rows) {
        const place = `${cluster} ${dt}`;
        wanted.set(place, (wanted.get(place) ?? new Set()).add(Number(batch ?? 0)));
      }
    }
    return wanted;
  }

  function schemaFor(needs: Needs): Promise<string> {
    const key = JSON.stringify(needs);
    const schema = schemas.get(key) ?? makeSchema(needs);
    schemas.set(key, schema);
    // A later question tries again.
    schema.catch(() => schemas.delete(key));
    return schema;
  }

  async function makeSchema(needs: Needs, wanted?: Wanted): Promise<string> {
    const { files, ...sources } = await fetchFor(needs);
    return createTables(needs, { ...sources, raw: needs.raw ? await sqlRaw(fetcher, files, wanted) : undefined });
  }

  async function fetchFor(needs: Needs): Promise<RecordSources & { files: Fetched[] }> {
    const files = await fetcher.fetch(needs.wider ? wider : inRange);
    if (!needs.history) return { files, records: sqlRecords(files) };
    older ??= await listSources(scope, daysBefore);
    return { files, records: sqlRecords(files), history: sqlRecords([...(await fetcher.fetch(older)), ...files]) };
  }

  /** Gives their schema. */
  async function createTables(needs: Needs, sources: RecordSources): Promise<string> {
    const schema = newName();
    const tables = defineTables(scope, needs, sources);
    await database.run(`CREATE SCHEMA ${schema}`);
    await database.run(tables.map(({ name, sql }) => `CREATE VIEW ${name} AS ${sql}`).join(';\n'), schema);
    return schema;
  }

  function newName(): string {
    nameCount += 1;
    return `tables_${nameCount}`;
  }

  function run(sql: string, schema: string): Promise<Result> {
    return database.run(sql, schema).catch((error: unknown) => {
      throw new QueryError(messageOf(error));
    });
  }

  try {
    signal.throwIfAborted();
    const needs = needsOf('', scope);
    wider = await listSources(scope, daysInRange);
    if (!needs.wider) inRange = await narrowToRange(scope.archive, wider, scope.range);
    await schemaFor(needs);
    return { ask, askOfBatch, close };
  } catch (error) {
    await close();
    throw error;
  }
}
