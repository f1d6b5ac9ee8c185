// The trouble of a range, by group: how much of it there was, and whether it goes on.

import { groupBy } from '../../../lambda/lists.js';
import { SERIES_SILENCE } from '../../../lambda/model/fold.js';
import { CONTROLLER, KNOWN_EVENTS, type KnownEvent } from '../../../lambda/model/known-events.js';
import { DRAINABLE } from '../../../lambda/model/planned.js';
import { SHAPE } from '../../../lambda/model/shapes.js';
import { RECORD_TIME, sqlEpochMs, sqlList, sqlText, sqlWhole } from '../../../lambda/model/sql.js';
import { ENDINGS, KNOWN, RETRIES, silenceOf, sqlMayBe, sqlOfKnown } from '../../../lambda/model/trouble.js';
import type { AskAll } from '../../engines/engine.js';
import { WIDER_EVENTS } from '../../engines/tables.js';
import { LATEST } from '../../plan/range.js';
import type { Span } from '../../plan/spans.js';
import { askOfShares, type Counting, GROUP, type Group, keyOf, type Part, sqlShares } from './counts.js';

/** One shape of message of a group. Times are in milliseconds. A field with no value is left out. */
export interface Symptom extends Group {
  kind?: string;
  /** Its row among the known Events. */
  known?: number;
  in_range: number;
  /** With none in the range, they are those of what lasts through it. */
  first_ms: number;
  last_ms: number;
  /** Of its versions: their first occurrence, and when their oldest Event began. */
  version_first_ms: number;
  event_first_ms?: number;
  /** Of the Events that went on in the range with a count from before the baseline: what was not counted in the range. */
  undated: number;
  /** How many of its versions nothing has ended, and how many of those are not yet overdue. */
  unended: number;
  ongoing: number;
  /** How many of its versions are about a Pod that a drain would have evicted. */
  drainable: number;
  /** The most of these is how many the group has. */
  objects: number;
  message?: string;
  exit_reason?: string;
  exit_code?: string;
  labels?: string;
}

export const rowOf = ({ known }: Symptom): KnownEvent => KNOWN_EVENTS[known ?? -1] ?? {};

/** Enough for any time that a record can hold, in milliseconds. */
const TIME_DIGITS = 15;

const SILENCE = sqlOfKnown((it) => Math.min(silenceOf(it), LATEST));

export interface Asked {
  range: Span;
  baselineStart: number;
  /** By cluster: how far into the range its archive goes. A state is as of then. */
  ends: Map<string, number>;
}

/** Each group that has an occurrence in the range, or that lasts through it. */
export async function readGroups(ask: AskAll, counting: Counting, asked: Asked): Promise<Symptom[][]> {
  const { range, baselineStart, ends } = asked;
  const parts = [...ends.keys()].map((cluster): Part => ({ cluster, name: 'range', ...range }));
  const mayLast = `(last_ms >= ${range.start - SERIES_SILENCE} OR kind = 'Node' AND last_ms >= ${baselineStart})`;
  const end = `CASE cluster ${[...ends].map(([it, time]) => `WHEN ${sqlText(it)} THEN ${time}`).join(' ')} END`;
  const endedAt = sqlOfKnown(({ endedBy }) => endedBy && sqlLatest(endedBy.map((it) => `after_${it}`)));
  const silence = `greatest(coalesce(${SILENCE}, ${CONTROLLER}), CASE WHEN action IS NULL THEN 0 ELSE ${SERIES_SILENCE} END)`;
  const lasts = `coalesce(${sqlOfKnown(({ endedBy }) => endedBy && 'true')}, count >= ${RETRIES})`;
  const judged = `SELECT *, is_unended AND (share_last_ms + ${silence} > ${end} OR upto < n) AS is_ongoing FROM (
      SELECT *, ${sqlLatest([endedAt, 'removed_ms'])} < share_last_ms AS is_unended
      FROM (${sqlShares(parts, mayLast)}) AS shares LEFT JOIN (${sqlEndings(range)}) AS endings
        ON cluster = ended_cluster AND coalesce(namespace, '') = ended_namespace AND name = ended_name
    ) AS with_endings`;

  // Unlike max_by, this settles a tie the same way on both engines.
  const time = `lpad(CAST(CAST(greatest(last_ms, 0) AS bigint) AS varchar), ${TIME_DIGITS}, '0')`;
  const newest = (value: string): string => `substr(max(${time} || ${value}), ${TIME_DIGITS + 1})`;
  const isFirstRead = `n = count AND origin IN ('list', 'watch') AND first_ms < ${baselineStart}`;
  const sql = `SELECT ${GROUP}, kind, known, sum(share) AS in_range,
      coalesce(min(CASE WHEN share > 0 THEN share_first_ms END), min(coalesce(event_first_ms, first_ms))) AS first_ms,
      max(share_last_ms) AS last_ms, min(first_ms) AS version_first_ms, min(event_first_ms) AS event_first_ms,
      sum(CASE WHEN ${isFirstRead} AND share > 0 THEN n - share - 1 ELSE 0 END) AS undated,
      count_if(regexp_like(substr(name, length(workload) + 1), ${sqlWhole(DRAINABLE)})) AS drainable,
      count_if(is_unended) AS unended, count_if(is_ongoing) AS ongoing, max(nth_object) AS objects,
      ${newest('message')} AS message, ${newest('labels')} AS labels,
      ${newest('exit_reason')} AS exit_reason, ${newest('CAST(exit_code AS varchar)')} AS exit_code
    FROM (
      SELECT *, dense_rank() OVER (PARTITION BY ${GROUP} ORDER BY name) AS nth_object
      FROM (${judged}) AS judged WHERE share > 0 OR is_ongoing AND ${lasts} AND ${end} > ${range.start}
    ) AS counted
    GROUP BY ${GROUP}, kind, known, ${SHAPE} ORDER BY last_ms DESC, message`;
  const symptoms = (await askOfShares(ask, counting, sql)) as unknown as Symptom[];
  return [...groupBy(symptoms, keyOf).values()];
}

/** Trino's `greatest` is NULL if any is. */
function sqlLatest(times: string[]): string {
  return `greatest(${times.map((it) => `coalesce(${it}, ${-LATEST})`)}, ${-LATEST})`;
}

/** For each object, the last time within the range of each reason that can end a trouble, and of its removal. */
function sqlEndings({ start, end }: Span): string {
  const [last, first] = [sqlEpochMs(RECORD_TIME), sqlEpochMs('first_seen')];
  const removed = sqlOfKnown(({ removes }) =>
    typeof removes === 'string' ? `nullif(regexp_extract(message, ${sqlText(removes)}, 1), '')` : removes && 'name',
  );
  return `SELECT cluster AS ended_cluster, coalesce(namespace, '') AS ended_namespace, coalesce(removed, name) AS ended_name,
      ${ENDINGS.map((it) => `max(CASE WHEN reason = '${it}' THEN at_ms END) AS after_${it}`).join(', ')},
      max(CASE WHEN removed IS NOT NULL THEN at_ms END) AS removed_ms
    FROM (
      SELECT *, ${removed} AS removed FROM (
        SELECT cluster, namespace, name, reason, message, ${KNOWN} AS known,
          CASE WHEN ${last} < ${end} THEN ${last} WHEN ${first} < ${end} THEN ${first} END AS at_ms
        FROM ${WIDER_EVENTS}
        WHERE (reason IN ${sqlList(ENDINGS)} OR ${sqlMayBe(({ removes }) => removes)})
          AND (${last} >= ${start - SERIES_SILENCE} OR kind = 'Node')
      ) AS candidates
    ) AS marks GROUP BY 1, 2, 3`;
}
