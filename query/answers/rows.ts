// An engine's results as the answers that users loop over.

import type { AskAll, Engine, Result, Row } from '../engines/engine.js';
import type { Rows } from './types.js';

export interface Extras extends Partial<Pick<Rows<unknown>, 'notes' | 'hints'>> {
  shape?(row: Row): Row;
}

export function rowsOf<T>(run: () => Promise<Result>, closed: AbortSignal, extras: Extras): Rows<T> {
  const { shape = (row: Row) => row, notes = async () => [], hints = async () => [] } = extras;
  const ask = (): Promise<Result> => whileOpen(closed, run);
  let unread: Promise<Result> | undefined;
  return {
    notes,
    hints,
    async columns() {
      unread ??= ask();
      return (await unread).columns;
    },
    async *[Symbol.asyncIterator]() {
      const result = unread ?? ask();
      unread = undefined;
      for await (const block of (await result).blocks) {
        for (const row of block) {
          closed.throwIfAborted();
          yield shape(row) as T;
        }
      }
      // An answer that the closing cut short must not pass for a whole one.
      closed.throwIfAborted();
    },
  };
}

export function askerOf(engine: Engine, closed: AbortSignal): AskAll {
  return async (statement) => {
    const rows: Row[] = [];
    for await (const row of rowsOf<Row>(() => engine.ask(statement), closed, { shape: withoutNulls })) rows.push(row);
    return rows;
  };
}

/** Whatever the closing made of `work`, its reason is the error. */
export async function whileOpen<T>(closed: AbortSignal, work: () => Promise<T>): Promise<T> {
  closed.throwIfAborted();
  try {
    return await work();
  } finally {
    closed.throwIfAborted();
  }
}

/** As in a record, a field that has no value is left out. */
export function withoutNulls(row: Row): Row {
  const present: Row = {};
  for (const name in row) if (row[name] !== null) present[name] = row[name];
  return present;
}
