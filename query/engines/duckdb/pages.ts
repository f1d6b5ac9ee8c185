// An answer with `raw` can be gigabytes. So its versions are first found without it, and then read a span of time at a go.

import { EVENTS_RAW } from '../../../lambda/catalog/views.js';
import { RECORD_TIME, sqlTime } from '../../../lambda/model/sql.js';
import { EARLIEST, LATEST } from '../../plan/range.js';
import type { Latest, Result, Row } from '../engine.js';
import type { Wanted } from './fetcher.js';

const PAGE_ROWS = 5000;

export interface Paging {
  /** In the schema of the statement's tables. */
  run(sql: string): Promise<Result>;
  /** A name for a table of its own. */
  table: string;
  /** Gives a SELECT of the records of these batches. */
  fetchRaw(wanted: Wanted): Promise<string>;
}

export async function inPages(sql: string, { matches, by, tail }: Latest, paging: Paging): Promise<Result> {
  const { run, table, fetchRaw } = paging;
  const key = `hash(${by})`;
  await run(`CREATE TABLE ${table} AS SELECT ${key} AS key, max(${RECORD_TIME}) AS time FROM ${matches}
    GROUP BY key, first_seen ${tail ? `QUALIFY rank() OVER (ORDER BY time DESC) <= ${tail}` : ''}`);
  const isLatest = (where: string): string =>
    `hash(${key}, ${RECORD_TIME}) IN (SELECT hash(key, time) FROM ${table} WHERE ${where})`;

  const wanted: Wanted = new Map();
  const places = `SELECT DISTINCT cluster, dt, batch FROM ${matches} AND ${isLatest('true')}`;
  for (const { cluster, dt, batch } of await allOf(run(places))) {
    wanted.set(`${cluster} ${dt}`, (wanted.get(`${cluster} ${dt}`) ?? new Set()).add(Number(batch ?? 0)));
  }
  const raw = await fetchRaw(wanted);

  // The statement takes its own tail, so that must be one page.
  const cuts = `SELECT DISTINCT time FROM ${table} QUALIFY row_number() OVER (ORDER BY time) % ${PAGE_ROWS} = 0 ORDER BY time`;
  const starts = [EARLIEST, ...(tail ? [] : await allOf(run(cuts))).map(({ time }) => Date.parse(String(time)))];
  const sqlPage = (index: number): string => {
    const span = `BETWEEN ${sqlTime(starts[index] as number)} AND ${sqlTime((starts[index + 1] ?? LATEST + 1) - 1)}`;
    return `WITH ${EVENTS_RAW.name} AS (
      SELECT * FROM (${raw}) WHERE (last_seen ${span} OR last_seen IS NULL) AND ${isLatest(`time ${span}`)}
    ) ${sql}`;
  };
  const described = await allOf(run(`DESCRIBE ${sqlPage(0)}`));
  async function* blocks(): AsyncGenerator<Row[]> {
    for (const index of starts.keys()) {
      const page = await run(`SELECT ${sqlJson(described)} AS line FROM (${sqlPage(index)})`);
      for await (const rows of page.blocks) yield rows.map(({ line }) => JSON.parse(line as string));
    }
    await run(`DROP TABLE ${table}`);
  }
  return { columns: described.map(({ column_name }) => String(column_name)), blocks: blocks() };
}

/** A row as one text. The binding takes time and memory for each text that it hands over. */
function sqlJson(described: Row[]): string {
  const fields = described.map(({ column_name: name, column_type: type }) =>
    type === 'TIMESTAMP' ? `${name}: strftime(${name}, '%Y-%m-%dT%H:%M:%S.%gZ')` : `${name}: ${name}`,
  );
  return `CAST(to_json({${fields}}) AS varchar)`;
}

export async function allOf(result: Promise<Result>): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const block of (await result).blocks) rows.push(...block);
  return rows;
}
