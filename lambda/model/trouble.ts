// Reads the table of known Events, for a record and in SQL: whether it is trouble, and whether that goes on.

import { CONTROLLER, HARM, KNOWN_EVENTS, type KnownEvent } from './known-events.js';
import { sqlList, sqlText } from './sql.js';

type Described = Partial<Record<'kind' | 'type' | 'reason' | 'message', string | null>>;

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
