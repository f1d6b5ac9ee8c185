import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { columnNames, DAY_FILE_COLUMNS } from '../../../lambda/catalog/views.js';
import { messageOf } from '../../../lambda/errors.js';
import { daysBefore, daysInRange } from '../../plan/days.js';
import { type Engine, type NewBatch, QueryError, type Result, type Scope } from '../engine.js';
import { defineTables, type Needs, needsOf, RAW_COLUMNS, type RecordSources } from '../tables.js';
import { Cache } from './cache.js';
import { Database } from './database.js';
import { type Fetched, Fetcher } from './fetcher.js';
import { sqlRaw, sqlRead, sqlRecords, type Wanted } from './scans.js';
import { writeSegment } from './segments.js';
import { listSources, narrowToRange, type Source } from './sources.js';

/** The records of the batches that a watch has met, where its filters look at other records. */
const WATCHED = 'main.watched';

/** Answers on this machine. It fetches the range as it opens, and more only for a statement that needs it. */
export async function openDuckDb(given: Scope): Promise<Engine> {
  const cache = new Cache();
  let engine: DuckDbEngine | undefined;
  try {
    engine = new DuckDbEngine(given, await Database.open(join(cache.workFolder, 'spill')), cache);
    await engine.open();
    return engine;
  } catch (error) {
    await (engine ?? cache).close();
    throw error;
  }
}

class DuckDbEngine implements Engine {
  readonly #closing = new AbortController();
  readonly #scope: Scope;
  readonly #database: Database;
  readonly #cache: Cache;
  readonly #fetcher: Fetcher;
  /** By what they were made for. */
  readonly #schemas = new Map<string, Promise<string>>();
  #nameCount = 0;
  #wider: Source[] = [];
  #inRange: Source[] = [];
  #older: Source[] | undefined;

  constructor(scope: Scope, database: Database, cache: Cache) {
    this.#scope = { ...scope, signal: AbortSignal.any([scope.signal, this.#closing.signal]) };
    this.#database = database;
    this.#cache = cache;
    this.#fetcher = new Fetcher(this.#scope, database, cache);
  }

  async open(): Promise<void> {
    const { archive, range, signal } = this.#scope;
    signal.throwIfAborted();
    const needs = needsOf('', this.#scope);
    this.#wider = await listSources(this.#scope, daysInRange);
    if (!needs.wider) this.#inRange = await narrowToRange(archive, this.#wider, range);
    await this.#schemaFor(needs);
  }

  async ask(sql: string, rawOf?: string): Promise<Result> {
    const needs = needsOf(sql, this.#scope);
    const isChoosy = rawOf !== undefined && this.#wider.some(({ file }) => file);
    const schema = isChoosy ? await this.#makeSchema(needs, await this.#wantedBy(rawOf)) : await this.#schemaFor(needs);
    return this.#run(sql, schema);
  }

  async askOfBatch(sql: string, { cluster, day, ...object }: NewBatch): Promise<Result> {
    const { signal } = this.#scope;
    const needs = needsOf(sql, this.#scope);
    const file = { path: join(this.#cache.workFolder, `${this.#newName()}.parquet`) };
    await writeSegment({ database: this.#database, signal }, { cluster, day, read: () => [object] }, file.path);

    const own = sqlRead(columnNames(DAY_FILE_COLUMNS), [file]);
    if (needs.wider) {
      await this.#database.run(
        `CREATE TABLE IF NOT EXISTS ${WATCHED} AS ${own} LIMIT 0; INSERT INTO ${WATCHED} ${own}`,
      );
    }
    const { records, history } = await this.#fetchFor(needs);
    const withWatched = (select: string): string => `${select} UNION ALL SELECT * FROM ${WATCHED}`;
    const schema = await this.#createTables(needs, {
      records: needs.wider ? withWatched(records) : own,
      history: history && withWatched(history),
      raw: sqlRead(columnNames(RAW_COLUMNS), [file]),
    });
    const result = await this.#run(sql, schema);
    await this.#database.run(`DROP SCHEMA ${schema} CASCADE`);
    await rm(file.path);
    return result;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#database.close();
    await this.#fetcher.idle;
    this.#cache.close();
  }

  async #wantedBy(rawOf: string): Promise<Wanted> {
    const wanted: Wanted = new Map();
    for await (const rows of (await this.ask(rawOf)).blocks) {
      for (const { cluster, dt, batch } of rows) {
        const place = `${cluster} ${dt}`;
        wanted.set(place, (wanted.get(place) ?? new Set()).add(batch as number | null));
      }
    }
    return wanted;
  }

  #schemaFor(needs: Needs): Promise<string> {
    const key = JSON.stringify(needs);
    const schema = this.#schemas.get(key) ?? this.#makeSchema(needs);
    this.#schemas.set(key, schema);
    // A later question tries again.
    schema.catch(() => this.#schemas.delete(key));
    return schema;
  }

  async #makeSchema(needs: Needs, wanted?: Wanted): Promise<string> {
    const { files, ...sources } = await this.#fetchFor(needs);
    return this.#createTables(needs, {
      ...sources,
      raw: needs.raw ? await sqlRaw(this.#fetcher, files, wanted) : undefined,
    });
  }

  async #fetchFor(needs: Needs): Promise<RecordSources & { files: Fetched[] }> {
    const files = await this.#fetcher.fetch(needs.wider ? this.#wider : this.#inRange);
    if (!needs.history) return { files, records: sqlRecords(files) };
    this.#older ??= await listSources(this.#scope, daysBefore);
    const older = await this.#fetcher.fetch(this.#older);
    return { files, records: sqlRecords(files), history: sqlRecords([...older, ...files]) };
  }

  /** Gives their schema. */
  async #createTables(needs: Needs, sources: RecordSources): Promise<string> {
    const schema = this.#newName();
    const tables = defineTables(this.#scope, needs, sources);
    await this.#database.run(`CREATE SCHEMA ${schema}`);
    await this.#database.run(tables.map(({ name, sql }) => `CREATE VIEW ${name} AS ${sql}`).join(';\n'), schema);
    return schema;
  }

  #newName(): string {
    this.#nameCount += 1;
    return `tables_${this.#nameCount}`;
  }

  #run(sql: string, schema: string): Promise<Result> {
    return this.#database.run(sql, schema).catch((error: unknown) => {
      throw new QueryError(messageOf(error));
    });
  }
}
