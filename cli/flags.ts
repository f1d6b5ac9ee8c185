// The flags that several commands have: which archive, and which time.

import * as z from 'zod';
import { clusterName, tableName } from '../lambda/log/location.js';
import { asVariable, duration, parseSettings } from '../lambda/settings.js';
import { dataFolder, fileFlag } from '../lambda/stores/folder/paths.js';
import { archiveLocation } from '../lambda/stores/open.js';
import { DAY, dayOf, normalizeTime, parseDuration } from '../lambda/time.js';
import { EARLIEST, LATEST } from '../query/plan/range.js';

export const NEEDS_TABLE = 'collecting to S3 needs --table, the DynamoDB table for the checkpoint.';

/** A bad variable is refused under its own name. */
function defaultArchive(): string {
  const archive = process.env[asVariable('archive')] || dataFolder();
  return parseSettings(z.object({ archive: archiveLocation }), { archive }, asVariable).archive;
}

export const archiveFlags = z.object({
  archive: archiveLocation.default(defaultArchive),
  table: tableName.optional(),
  cluster: clusterName.optional(),
  json: z.boolean().default(false),
});

const CLOCK = String.raw`(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?`;
const CLOCK_ALONE = new RegExp(`^${CLOCK}$`, 'i');
const DATE_AND_TIME = new RegExp(String.raw`^(\d{4}-\d\d-\d\d)(?:[T ]${CLOCK})?$`, 'i');

const TIME_RULE =
  'must be a duration such as 90m or 2w, a time such as 03:00, 2026-12-24 or "2026-12-24 22:30" in your time zone, ' +
  'or an RFC 3339 time such as 2026-12-24T22:30:00Z';

const time = (bareDate: 'start' | 'end'): z.ZodType<number | undefined> =>
  z
    .string()
    .transform((text) => parseTime(text.trim(), bareDate))
    .refine((ms) => ms >= EARLIEST && ms <= LATEST, TIME_RULE)
    .optional();

export const rangeFlags = z.object({ since: time('start'), until: time('end') });

export const forwardFlags = archiveFlags.extend({
  ...rangeFlags.shape,
  routes: fileFlag,
  every: duration.optional(),
  backtest: z.boolean().default(false),
  test: z.boolean().default(false),
});

export type ForwardFlags = z.output<typeof forwardFlags>;

/** NaN for what is no time. */
function parseTime(text: string, bareDate: 'start' | 'end'): number {
  const ago = text === 'now' ? 0 : parseDuration(text);
  if (ago !== undefined) return Math.max(EARLIEST, Date.now() - ago);
  if (CLOCK_ALONE.test(text)) return lastTimeAt(text);

  const [, date, hour, minute, second = '00', zone] = DATE_AND_TIME.exec(text) ?? [];
  const wholeDay = bareDate === 'start' ? '00:00:00' : '23:59:59.999';
  const local = `${date}T${hour === undefined ? wholeDay : `${hour.padStart(2, '0')}:${minute}:${second}`}`;
  // Date.parse would take 30 February for a day in March.
  if (normalizeTime(`${local}Z`) === undefined) return Number.NaN;
  if (zone === undefined) return Date.parse(local);
  return Date.parse(local + (/^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).slice(-2) || '00'}` : 'Z'));
}

/** In any zone, today's date is within a day of UTC's. */
function lastTimeAt(clock: string): number {
  const now = Date.now();
  const times = [1, 0, -1, -2].map((days) => parseTime(`${dayOf(now + days * DAY)} ${clock}`, 'start'));
  return times.find((ms) => ms <= now) ?? Number.NaN;
}
