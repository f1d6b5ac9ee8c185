// A user's SQL may only read. The database is locked to one folder, but can write there, and its files are the cache's.

import { sqlText } from '../../../lambda/model/sql.js';
import { QueryError } from '../engine.js';
import type { Database } from './database.js';
import { allOf } from './pages.js';

const READING_NODES = ['SELECT_NODE', 'SET_OPERATION_NODE', 'CTE_NODE', 'RECURSIVE_CTE_NODE'];

/** Others open files, or as `query` does, run SQL that cannot be seen from here. */
const TABLE_FUNCTIONS = ['range', 'generate_series', 'unnest', 'repeat', 'json_each', 'json_tree'];

const RULE = 'only one SELECT runs, on the tables of the archive.';

/** It goes by DuckDB's own parse. The statement's type would not do: a SELECT can have a COPY in its WITH. */
export async function checkOnlyReads(database: Database, sql: string): Promise<void> {
  const [row] = await allOf(database.run(`SELECT json_serialize_sql(${sqlText(sql)}) AS tree`));
  const { statements, error_type } = JSON.parse(String(row?.tree), (key, value) => {
    if (key === 'type' && /^\w+_NODE$/.test(value) && !READING_NODES.includes(value)) throw new QueryError(RULE);
    if (value?.type === 'TABLE_FUNCTION' && !TABLE_FUNCTIONS.includes(value.function.function_name))
      throw new QueryError(`${RULE} It may not call ${value.function.function_name}.`);
    return value;
  });
  // Running it fails at the same place, and points at that.
  if (error_type === 'parser') return;
  if (statements?.length !== 1) throw new QueryError(`${RULE} To save its rows, use -o csv or -o json.`);
}
