import {
  DuckDBInstance,
  type DuckDBTimestampValue,
  DuckDBTypeId,
  type DuckDBValueConverter,
  type Json,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';
import type { Answer, Row } from '../../cli/output/answer.js';
import type { Column } from '../../lambda/archive/columns.js';
import { sqlText } from '../../lambda/archive/views.js';

export const SQL_TYPES = { string: 'VARCHAR', bigint: 'BIGINT', boolean: 'BOOLEAN', timestamp: 'TIMESTAMP' } as const;

/** What Athena has under another name. */
const MACROS = [
  'regexp_like(text, pattern) AS regexp_matches(text, pattern)',
  'json_extract_scalar(text, path) AS json_extract_string(text, path)',
];

/** An embedded DuckDB with nothing stored in it. It lasts as long as the process, and fetches no extension. */
export class Database {
  readonly #instance: DuckDBInstance;

  private constructor(instance: DuckDBInstance) {
    this.#instance = instance;
  }

  /** What does not fit in memory goes to `spillFolder`. */
  static async open(spillFolder: string): Promise<Database> {
    const settings = { autoinstall_known_extensions: 'false', temp_directory: spillFolder };
    const database = new Database(await DuckDBInstance.create(':memory:', settings));
    await database.run(["SET GLOBAL TimeZone = 'UTC'", ...MACROS.map((it) => `CREATE MACRO ${it}`)].join(';\n'));
    return database;
  }

  /** Calls may overlap: each has a connection of its own. */
  async run(sql: string): Promise<void> {
    const connection = await this.#instance.connect();
    try {
      await connection.run(sql);
    } finally {
      connection.closeSync();
    }
  }

  /** The whole result is computed before any row is given, so an error never follows half an answer. */
  async ask(sql: string): Promise<Answer> {
    const connection = await this.#instance.connect();
    const result = await connection.run(sql);
    return {
      columns: result.deduplicatedColumnNames(),
      blocks: result.yieldConvertedRowObjects(toJson) as AsyncIterable<Row[]>,
    };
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
  if (type.typeId === DuckDBTypeId.DECIMAL) return Number(String(value));
  if (type.typeId === DuckDBTypeId.TIMESTAMP || type.typeId === DuckDBTypeId.TIMESTAMP_TZ) {
    return new Date(Number((value as DuckDBTimestampValue).micros / 1000n)).toJSON() ?? String(value);
  }
  return JsonDuckDBValueConverter(value, type, converter);
};
