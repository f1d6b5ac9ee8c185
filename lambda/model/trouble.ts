// Reads the table of known Events, for a record and in SQL: whether it is trouble, and whether that goes on.

import { MINUTE } from '../time.js';
import { CONTROLLER, HARM, KNOWN_EVENTS, type KnownEvent } from './known-events.js';
import type { RecordColumns } from './record.js';
import { sqlList, sqlText } from './sql.js';

type Described = Partial<Record<'kind' | 'type' | 'reason' | 'message', string | null>>;

/** An Event with no row that has come so often is a controller's retries. */
export const RETRIES = 3;

/** How long a change can be the cause of what follows. A lost node's Pods are evicted after five minutes, and a rollout is given up after ten. */
export const JUST_BEFORE = 30 * MINUTE;

/** The reasons that can end a trouble. */
export const ENDINGS = [...new Set(KNOWN_EVENTS.flatMap(({ endedBy = [] }) => endedBy))];

const PATTERNS = KNOWN_EVENTS.map(({ message }) => (message === undefined ? undefined : new RegExp(message)));

/** An empty row for an Event that has none. */
export function knownOf({ kind, type, reason, message }: Described): KnownEvent {
  const fits = ({ kinds, reasons, warningsOnly }: KnownEvent, row: number): boolean =>
    (reasons?.includes(reason ?? '') ?? true) &&
    (kinds?.includes(kind ?? '') ?? true) &&
    (!warningsOnly || type?.toLowerCase() === 'warning') &&
    (PATTERNS[row]?.test(message ?? '') ?? true);
  return KNOWN_EVENTS.find(fits) ?? {};
}

/** What `IS_TROUBLE` gives for this record. */
export function isTrouble(record: Described): boolean {
  return record.type?.toLowerCase() === 'warning' || knownOf(record).harm !== undefined;
}

/** The object that a record shows to be gone. What a controller's message names is a Pod, or a Deployment's ReplicaSet. */
export function removedBy(
  { namespace, kind, name, message = '' }: RecordColumns,
  { removes }: KnownEvent,
): Pick<RecordColumns, 'namespace' | 'kind' | 'name'> | undefined {
  if (typeof removes !== 'string') return removes && { namespace, kind, name };
  const named = new RegExp(removes).exec(message)?.[1];
  const isDeployer = kind === 'Deployment' || kind === 'Rollout';
  return named === undefined ? undefined : { namespace, kind: isDeployer ? 'ReplicaSet' : 'Pod', name: named };
}

function sqlFits({ kinds, reasons, warningsOnly, message }: KnownEvent): string {
  const conditions = [
    reasons && `reason IN ${sqlList(reasons)}`,
    kinds && `kind IN ${sqlList(kinds)}`,
    warningsOnly && "lower(type) = 'warning'",
    message && `regexp_like(message, ${sqlText(message)})`,
  ];
  return conditions.filter(Boolean).join(' AND ');
}

/** The number of a record's row, or NULL. The functions below read it as the column `known`. */
export const KNOWN = `CASE ${KNOWN_EVENTS.map((it, row) => `WHEN ${sqlFits(it)} THEN ${row}`).join('\n')} END`;

/** SQL for something of a record's row. It is NULL where `sqlOf` gives nothing. */
export function sqlOfKnown(sqlOf: (known: KnownEvent, row: number) => string | number | undefined): string {
  const cases = KNOWN_EVENTS.map(sqlOf).flatMap((sql, row) => (sql === undefined ? [] : `WHEN ${row} THEN ${sql}`));
  return `CASE known ${cases.join(' ')} END`;
}

/** A condition that holds for each record with such a row, and few others. It is far quicker than `KNOWN`. */
export function sqlMayBe(has: (known: KnownEvent) => unknown): string {
  const rows = KNOWN_EVENTS.filter(has);
  const reasons = [...new Set(rows.flatMap((it) => it.reasons ?? []))];
  return `(${[`reason IN ${sqlList(reasons)}`, ...rows.filter((it) => !it.reasons).map(sqlFits)].join(' OR ')})`;
}

const WITH_HARM = KNOWN_EVENTS.filter(({ harm }) => harm !== undefined);

/** Each warning, and the trouble that is typed Normal. Its first half reaches the scan under a window. */
export const IS_TROUBLE = `(lower(type) = 'warning' OR ${sqlMayBe((it) => WITH_HARM.includes(it))})
  AND CASE WHEN lower(type) = 'warning' THEN true ELSE ${WITH_HARM.map(sqlFits).join(' OR ')} END`;

export const harmOf = ({ harm = HARM.other }: KnownEvent): number => harm;

export const silenceOf = ({ silence = CONTROLLER }: KnownEvent): number => silence;
