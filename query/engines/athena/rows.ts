// Athena gives every value as text. These become what DuckDB gives.

import type { ColumnInfo, ResultSet } from '@aws-sdk/client-athena';
import type { Result, Row } from '../engine.js';

const INTEGERS = ['tinyint', 'smallint', 'integer', 'bigint'];
const FRACTIONS = ['float', 'real', 'double'];

/** It fetches the first page now, and each other when its rows are read. */
export async function toResult(pages: AsyncGenerator<ResultSet>): Promise<Result> {
  const first: ResultSet = (await pages.next()).value ?? {};
  const info = first.ResultSetMetadata?.ColumnInfo ?? [];
  const columns = distinctNames(info);
  const toRows = (rows: ResultSet['Rows'] = []): Row[] =>
    rows.map(({ Data = [] }) =>
      Object.fromEntries(columns.map((name, index) => [name, toValue(Data[index]?.VarCharValue, info[index]?.Type)])),
    );
  async function* blocks(): AsyncGenerator<Row[]> {
    yield toRows(first.Rows?.slice(1));
    for await (const { Rows } of pages) yield toRows(Rows);
  }
  return { columns, blocks: blocks() };
}

function distinctNames(info: ColumnInfo[]): string[] {
  const names = info.map(({ Name = '' }) => Name);
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((it) => it === name).length;
    return earlier === 0 ? name : `${name}:${earlier}`;
  });
}

function toValue(text: string | undefined, type = ''): unknown {
  if (text === undefined) return null;
  if (type === 'boolean') return text === 'true';
  if (FRACTIONS.includes(type)) return Number.isFinite(Number(text)) ? Number(text) : text;
  if (INTEGERS.includes(type) || type === 'decimal') {
    return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;
  }
  // A time in another zone keeps Athena's spelling.
  const time = type.startsWith('timestamp') ? /^(\S+) ([\d:]{8})(?:\.(\d+))?(?: UTC)?$/.exec(text) : null;
  return time ? `${time[1]}T${time[2]}.${(time[3] ?? '').padEnd(3, '0').slice(0, 3)}Z` : text;
}
