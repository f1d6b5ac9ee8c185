// The SQL in this folder runs unchanged on Athena (Trino) and on DuckDB.

import { formatTime } from '../time.js';

/** Text as an SQL literal. Neither engine gives a backslash any meaning. */
export function sqlText(text: string): string {
  const literal = `'${text.replaceAll("'", "''")}'`;
  // DuckDB takes a NUL for the end of the statement.
  return text.includes('\0') ? `(${literal.replaceAll('\0', "' || chr(0) || '")})` : literal;
}

export function sqlList(texts: readonly string[]): string {
  return `(${texts.map(sqlText).join(', ')})`;
}

/** A literal for a regular expression that must match all of a text. Trino's `$` also matches before a line break. */
export function sqlWhole(pattern: string): string {
  return sqlText(`(?s)\\A${pattern}\\z`);
}

/** A regular expression that matches just this text. */
export function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** A record with no time of its own counts from when it was collected. */
export const RECORD_TIME = 'coalesce(last_seen, collected_at)';

export function sqlTime(ms: number): string {
  return `TIMESTAMP '${formatTime(ms).replace('T', ' ').replace('Z', '')}'`;
}

/** A timestamp as milliseconds since 1970. It is a double, so that division means the same on both engines. */
export function sqlEpochMs(time: string): string {
  return `CAST(date_diff('millisecond', ${sqlTime(0)}, ${time}) AS double)`;
}
