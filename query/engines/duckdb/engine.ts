import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { sqlLineColumns } from '../../../lambda/catalog/views.js';
import { messageOf } from '../../../lambda/errors.js';
import { asWhole, type ChosenDay, chooseDays, daysBefore, daysInRange } from '../../plan/days.js';
import {
  type Engine,
  type Needs,
  type NewBatch,
  QueryError,
  type Result,
  type Scope,
  type Statement,
} from '../engine.js';
import { defineTables, isWider, RAW_COLUMNS, type RecordSources, type Scan } from '../tables.js';
import { Cache, forgetRedacted } from './cache.js';
import { Database } from './database.js';
import { fetchEarlier } from './earlier.js';
import { createFetcher, type Fetched, scansOf, sqlFiles, sqlRaw, type Wanted } from './fetcher.js';
import { checkOnlyReads } from './only-reads.js';
import { inPages } from './pages.js';
import { writeSegment } from './segments.js';
import { isFile, listSources, narrowToRange, type Source, withRollups } from './sources.js';

/** The records of the batches that a watch has met, where its filters look at other records. */
const WATCHED = 'main.watched';

interface Tables {
  schema: string;
  /** Those of the range. */
  files: Fetched[];
}

/** Answers on this machine. It lists the range's days as it opens, and fetches what each statement needs. */
export async function openDuckDb(given: Scope): Promise<Engine> {
  const closing = new AbortController();
  const signal = AbortSignal.any([given.signal, closing.signal]);
  const scope = { ...given, signal };
  await forgetRedacted(scope.archive);
  const cache = new Cache();
  const database = await Database.open(cache.workFolder, scope.memoryMb).catch((error: unknown) => {
    cache.close();
    throw error;
  });
  const fetcher = createFetcher(scope, database, cache);
  /** By what they were made for. */
  const made = new Map<string, Promise<Tables>>();
  /** The names of the statements' shared tables, by their schema and SQL. */
  const kept = new Map<string, string>();
  let nameCount = 0;
  let days: ChosenDay[] = [];
  let wider: Source[] = [];
  let inRange: Source[] | undefined;
  /** By the files that they are earlier than. */
  const lookedBack = new Map<string, Fetched[]>();

  async function ask({ sql, rawOf, spans, shared, isUsers, ...needs }: Statement): Promise<Result> {
    if (isUsers) await checkOnlyReads(database, sql);
    if (shared) {
      const { schema } = await tablesFor(needs);
      const table = kept.get(schema + shared.sql) ?? newName();
      if (!kept.has(schema + shared.sql)) await run(`CREATE TABLE ${table} AS ${shared.sql}`, schema);
      kept.set(schema + shared.sql, table);
      return run(`WITH ${shared.name} AS (FROM ${table}) ${sql}`, schema);
    }
    if (!rawOf) return run(sql, (await tablesFor(needs)).schema);
    const { schema, files } = await tablesFor({ ...needs, raw: false });
    const fetchRaw = (wanted: Wanted): Promise<string> => sqlRaw(fetcher, files, wanted);
    return inPages(sql, rawOf, { run: (it) => run(it, schema), table: newName(), fetchRaw });
  }

  async function askOfBatch({ sql, ...needs }: Statement, { cluster, day, ...object }: NewBatch): Promise<Result> {
    const file = { path: join(cache.workFolder, `${newName()}.parquet`) };
    await writeSegment(database, { cluster, day, read: () => [object], signal }, file.path);

    const own = sqlFiles([file]);
    const raw = `SELECT ${sqlLineColumns(RAW_COLUMNS)} FROM ${own}`;
    let sources: RecordSources = { records: [{ kind: 'lines', from: own }] };
    if (isWider(needs, scope)) {
      const rows = `SELECT * EXCLUDE (raw) FROM ${own}`;
      await database.run(`CREATE TABLE IF NOT EXISTS ${WATCHED} AS ${rows} LIMIT 0; INSERT INTO ${WATCHED} ${rows}`);
      const { records, history } = await fetchFor(needs);
      const watched: Scan = { kind: 'lines', from: WATCHED };
      sources = { records: [...records, watched], history: history && [...history, watched] };
    }
    const schema = await createTables(needs, { ...sources, raw });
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

  function tablesFor(needs: Needs): Promise<Tables> {
    const key = JSON.stringify(needs, (_, value) => value || undefined);
    const tables = made.get(key) ?? makeTables(needs);
    made.set(key, tables);
    // A later question tries again.
    tables.catch(() => made.delete(key));
    return tables;
  }

  async function makeTables(needs: Needs): Promise<Tables> {
    const { files, ...sources } = await fetchFor(needs);
    const raw = needs.raw ? await sqlRaw(fetcher, files) : undefined;
    return { schema: await createTables(needs, { ...sources, raw }), files };
  }

  async function fetchFor(needs: Needs): Promise<RecordSources & { files: Fetched[] }> {
    const files = await fetcher.fetch(withRollups(await sourcesFor(needs), needs));
    const earlier = needs.counts ? await earlierThan(files) : undefined;
    const older = needs.history ? await listSources(scope, await chooseDays(scope, daysBefore)) : undefined;
    const history = older && [...(await fetcher.fetch(older)), ...files];
    return {
      files,
      records: scansOf(files),
      earlier: earlier && scansOf(earlier),
      history: history && scansOf(history),
    };
  }

  async function sourcesFor(needs: Needs): Promise<Source[]> {
    if (needs.counts && days.some((it) => it.importsOnly)) return listSources(scope, days.map(asWhole));
    if (isWider(needs, scope)) return wider;
    inRange ??= await narrowToRange(scope.archive, wider, scope.range);
    return inRange;
  }

  async function earlierThan(files: Fetched[]): Promise<Fetched[]> {
    const uncounted = files.filter((it) => !(isFile(it) && it.isCounted));
    const key = uncounted.map(({ path }) => path).join();
    const earlier = lookedBack.get(key) ?? (await fetchEarlier(scope, database, fetcher, uncounted));
    lookedBack.set(key, earlier);
    return earlier;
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
    days = await chooseDays(scope, daysInRange);
    wider = await listSources(scope, days);
    return { load: async () => void (await tablesFor({})), ask, askOfBatch, close };
  } catch (error) {
    await close();
    throw error;
  }
}
