// A planned end is no trouble: a probe that fails as its Pod is stopped, or a Node that is lost after its drain.

import { HOUR, MINUTE } from '../time.js';
import type { KnownEvent } from './known-events.js';
import { type RecordColumns, recordTime } from './record.js';
import { RECORD_TIME, sqlEpochMs, sqlText } from './sql.js';
import { KNOWN, knownOf, sqlMayBe, sqlOfKnown } from './trouble.js';
import { HASH, ORDINAL, SUFFIX } from './workload.js';

/** A stop that has taken longer is no longer going to plan. */
export const LONGEST_STOP = 2 * HOUR;

/** A stop that is this close to an eviction or a preemption was not planned. */
const FORCED_WITHIN = 5 * MINUTE;

/** What follows its workload in the name of a Pod that a drain would have evicted, unlike a DaemonSet's or a static one. */
export const DRAINABLE = `(?:${HASH}${SUFFIX}|${ORDINAL})`;

/** The `action` of a rollup's row that sums what was planned. Such a row has no `name`. */
export const PLANNED = 'planned';

type Named = Pick<RecordColumns, 'namespace' | 'kind' | 'name'>;

export type Marks = [object: string, marks: [stop: KnownEvent['stop'], time: number][]][];

/** Of one cluster. */
export class Stops {
  readonly #marks: Map<string, Marks[number][1]>;

  constructor(marks: Marks = []) {
    this.#marks = new Map(marks);
  }

  get marks(): Marks {
    return [...this.#marks];
  }

  /** Drops the objects that stopped too long before `now` to matter, even by a clock that is a few hours slow. */
  forget(now: number): void {
    for (const [key, marks] of this.#marks) {
      if (marks.every(([, time]) => time < now - 3 * LONGEST_STOP)) this.#marks.delete(key);
    }
  }

  /** Records come in any order within a call. A start is kept only for an object that has stopped. */
  add(records: RecordColumns[]): void {
    const marks = records.map((record) => ({ record, stop: knownOf(record).stop })).filter(({ stop }) => stop);
    for (const { record, stop } of marks.sort((a, b) => Number(a.stop === 'over') - Number(b.stop === 'over'))) {
      const own = this.#marks.get(objectKey(record));
      if (own) own.push([stop, recordTime(record)]);
      else if (stop !== 'over') this.#marks.set(objectKey(record), [[stop, recordTime(record)]]);
    }
  }

  isStopping(object: Named, time: number): boolean {
    const marks = this.#marks.get(objectKey(object)) ?? [];
    const timesOf = (stop: KnownEvent['stop']): number[] => marks.flatMap(([its, at]) => (its === stop ? at : []));
    const start = Math.max(...timesOf('planned').filter((at) => at <= time));
    const isOver = timesOf('over').some((at) => at > start && at <= time);
    return (
      time - start < LONGEST_STOP && !isOver && !timesOf('forced').some((at) => Math.abs(at - start) <= FORCED_WITHIN)
    );
  }
}

export const objectKey = ({ namespace, kind, name }: Named): string => [namespace, kind, name].join('/');

/** The same in SQL: a LEFT JOIN, of at most one row, for a table that has `first_ms`. `events` has the stops. */
export function sqlJoinStops(events: string): string {
  const object = 'cluster, namespace, kind, name';
  return `LEFT JOIN (
    SELECT cluster AS stop_cluster, coalesce(namespace, '') AS stop_namespace, kind AS stop_kind, name AS stop_name,
      at_ms AS stop_ms, least(coalesce(next_ms, at_ms + ${LONGEST_STOP}), at_ms + ${LONGEST_STOP}) AS stop_end_ms
    FROM (
      SELECT *, lead(at_ms) OVER (PARTITION BY ${object}, stop = 'forced' ORDER BY at_ms, stop) AS next_ms,
        count(CASE WHEN stop = 'forced' THEN 1 END) OVER (
          PARTITION BY ${object} ORDER BY at_ms RANGE BETWEEN ${FORCED_WITHIN} PRECEDING AND ${FORCED_WITHIN} FOLLOWING
        ) AS forces
      FROM (
        SELECT ${object}, at_ms, ${sqlOfKnown(({ stop }) => stop && sqlText(stop))} AS stop FROM (
          SELECT ${object}, ${sqlEpochMs(RECORD_TIME)} AS at_ms, ${KNOWN} AS known FROM ${events}
          WHERE ${sqlMayBe(({ stop }) => stop)}
            AND name IN (SELECT name FROM ${events} WHERE ${sqlMayBe(({ stop }) => stop === 'planned')})
        ) AS candidates
      ) AS marks WHERE stop IS NOT NULL
    ) AS in_turn WHERE stop = 'planned' AND forces = 0
  ) AS stops ON cluster = stop_cluster AND coalesce(namespace, '') = stop_namespace AND kind = stop_kind
    AND name = stop_name AND first_ms >= stop_ms AND first_ms < stop_end_ms`;
}

/** With `sqlJoinStops`, and the column `known`. */
export const IS_PLANNED = `coalesce(${sqlOfKnown(({ followsStop }) => followsStop && 'true')}, false)
  AND (stop_ms IS NOT NULL OR name IS NULL AND coalesce(action, '') = '${PLANNED}')`;
