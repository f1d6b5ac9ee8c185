// An engine's results as the answers that users loop over.

import type { AskAll, Engine, Result, Row } from '../engines/engine.js';
import type { Rows } from './types.js';

/** An engine, and the signal that is aborted once its archive is closed. */
export interface Asking {
  engine: Pick<Engine, 'ask'>;
  closed: AbortSignal;
}

export interface Question extends Partial<Pick<Rows<unknown>, 'notes' | 'hints'>> {
  sql: string;
  rawOf?: string;
  shape?(row: Row): Row;
}

export function rowsOf<T>({ engine, closed }: Asking, question: Question): Rows<T> {
  const { sql, rawOf, shape = (row: Row) => row, notes = none, hints = none } = question;
  const ask = (): Promise<Result> => whileOpen(closed, () => engine.ask(sql, rawOf));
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

export function askerOf(asking: Asking): AskAll {
  return async (sql) => {
    const rows: Row[] = [];
    for await (const row of rowsOf<Row>(asking, { sql, shape: withoutNulls })) rows.push(row);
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
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
}

async function none(): Promise<never[]> {
  return [];
}
