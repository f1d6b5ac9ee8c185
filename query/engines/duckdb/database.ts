import { join } from 'node:path';
import {
  type DuckDBConnection,
  DuckDBInstance,
  type DuckDBResult,
  type DuckDBTimestampValue,
  DuckDBTypeId,
  type DuckDBValueConverter,
  type Json,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';
import accessors from '@duckdb/node-api/lib/vectors/dataAccessors.js';
import type { Column } from '../../../lambda/model/columns.js';
import { sqlText } from '../../../lambda/model/sql.js';
import type { Result, Row } from '../engine.js';

// The binding's own decoder would take a U+FEFF at the start of a value for a byte order mark.
Object.assign(accessors, { textDecoder: new TextDecoder('utf-8', { ignoreBOM: true }) });

const SQL_TYPES = { string: 'VARCHAR', bigint: 'BIGINT', boolean: 'BOOLEAN', timestamp: 'TIMESTAMP' } as const;

/** What Athena has under another name. */
const MACROS = [
  'regexp_like(text, pattern) AS regexp_matches(text, pattern)',
  'regexp_split(text, pattern) AS regexp_split_to_array(text, pattern)',
  'array_join(list, separator) AS array_to_string(list, separator)',
  // For a key with dots in it, Athena has $["a.b"] and DuckDB $."a.b".
  String.raw`json_extract_scalar(text, path) AS json_extract_string(text, regexp_replace(path, '\[("[^"]*")\]', '.\1', 'g'))`,
];

/** How often a closing database asks its statements to stop. One that has not quite begun misses the request. */
const INTERRUPT_INTERVAL_MS = 20;

/** So few are garbage before the next collection, which keeps the heap small. */
const BLOCK_ROWS = 128;

/** An embedded DuckDB with nothing stored in it. It loads no extension. */
export class Database {
  readonly #instance: DuckDBInstance;
  readonly #connections = new Set<DuckDBConnection>();
  readonly #statements = new Set<Promise<unknown>>();
  #isClosing = false;

  private constructor(instance: DuckDBInstance) {
    this.#instance = instance;
  }

  /** It can reach no file outside `folder`, where what does not fit in memory goes too. */
  static async open(folder: string, memoryMb?: number): Promise<Database> {
    // By default it keeps up to 512 MB that it has freed.
    const settings = {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      temp_directory: join(folder, 'spill'),
      ...(memoryMb && { memory_limit: `${memoryMb}MB` }),
      allocator_bulk_deallocation_flush_threshold: '8MB',
    };
    const database = new Database(await DuckDBInstance.create(':memory:', settings));
    const statements = [
      "SET GLOBAL TimeZone = 'UTC'",
      ...MACROS.map((it) => `CREATE MACRO ${it}`),
      // Each of these freezes those before it.
      `SET allowed_directories = [${sqlText(folder)}]`,
      'SET enable_external_access = false',
      "SET allowed_configs = ['threads']",
      'SET lock_configuration = true',
    ];
    await database.run(statements.join(';\n'));
    return database;
  }

  /** Calls may overlap. The whole result is computed before any row is given, so an error never follows half of it. */
  run(sql: string, schema?: string): Promise<Result> {
    const statement = this.#runOnOwnConnection(sql, schema);
    this.#statements.add(statement);
    return statement.finally(() => this.#statements.delete(statement));
  }

  async close(): Promise<void> {
    if (this.#isClosing) return;
    this.#isClosing = true;
    const interrupting = setInterval(() => {
      for (const connection of this.#connections) connection.interrupt();
    }, INTERRUPT_INTERVAL_MS);
    await Promise.allSettled(this.#statements);
    clearInterval(interrupting);
    this.#instance.closeSync();
  }

  async #runOnOwnConnection(sql: string, schema: string | undefined): Promise<Result> {
    if (this.#isClosing) throw new Error('the database is closed');
    const connection = await this.#instance.connect();
    this.#connections.add(connection);
    try {
      if (schema !== undefined) await connection.run(`SET search_path = '${schema},main'`);
      const result = await connection.run(sql);
      return { columns: result.deduplicatedColumnNames(), blocks: blocksOf(result) };
    } finally {
      this.#connections.delete(connection);
      connection.closeSync();
    }
  }
}

/** It frees each part as it goes. The garbage collector does not know their size, and would let gigabytes pile up. */
async function* blocksOf(result: DuckDBResult): AsyncGenerator<Row[]> {
  const columns = result.deduplicatedColumnNames();
  try {
    for await (const chunk of result) {
      for (let start = 0; start < chunk.rowCount; start += BLOCK_ROWS) {
        yield Array.from({ length: Math.min(BLOCK_ROWS, chunk.rowCount - start) }, (_, offset) => {
          const values = chunk.convertRowValues(start + offset, toJson);
          return Object.fromEntries(columns.map((name, index) => [name, values[index]]));
        });
      }
      chunk.reset();
    }
  } finally {
    result.closeSync();
  }
}

/** For `read_json`, which would otherwise guess the types from a sample. */
export function columnsStruct(columns: readonly Column[]): string {
  return `{${columns.map(({ name, type }) => `${sqlText(name)}: '${SQL_TYPES[type]}'`).join(', ')}}`;
}

/** Numbers as numbers, and times as the records spell them. An integer that JSON's readers would round is text. */
const toJson: DuckDBValueConverter<Json> = (value, type, converter) => {
  if (value === null || typeof value === 'string') return value;
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (type.typeId === DuckDBTypeId.DECIMAL) {
    const number = Number(String(value));
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : String(value);
  }
  if (type.typeId === DuckDBTypeId.TIMESTAMP || type.typeId === DuckDBTypeId.TIMESTAMP_TZ) {
    return new Date(Number((value as DuckDBTimestampValue).micros / 1000n)).toJSON() ?? String(value);
  }
  return JsonDuckDBValueConverter(value, type, converter);
};
