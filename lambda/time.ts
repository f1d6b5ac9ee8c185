const RFC_3339 = /^(\d{4})-(\d\d)-(\d\d)[Tt]([01]\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.(\d+))?([Zz]|[+-]\d\d:\d\d)$/;

/** Milliseconds since the epoch. */
export type Clock = () => number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The stored form of a time: UTC with three fractional digits, so that times sort as text. */
export function formatTime(epochMs: number): string {
  return new Date(epochMs).toISOString();
}

/** `2026-12-25 04:05:06`, in UTC. */
export function formatUtc(time: number | string): string {
  return new Date(time).toISOString().slice(0, -5).replace('T', ' ');
}

export function dayOf(epochMs: number): string {
  return formatTime(epochMs).slice(0, 10);
}

/**
 * An RFC 3339 time in its stored form, or undefined where it does not parse or lies outside the years 0001 to 9999.
 * The fraction is cut, since rounding would move the last microsecond of a day into the next one.
 */
export function normalizeTime(value: unknown): string | undefined {
  const match = typeof value === 'string' ? RFC_3339.exec(value) : null;
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second, fraction = '', zone] = match;
  if (!isDate(Number(year), Number(month), Number(day))) return undefined;

  const local = `${year}-${month}-${day}T${hour}:${minute}:${second}.${fraction.padEnd(3, '0').slice(0, 3)}`;
  const utc = zone === 'Z' || zone === 'z' ? `${local}Z` : new Date(`${local}${zone}`).toJSON();
  return utc?.length === 24 && !utc.startsWith('0000') ? utc : undefined;
}

function isDate(year: number, month: number, day: number): boolean {
  if (month < 1 || month > 12 || day < 1) return false;
  // Date.UTC reads the years 0 to 99 as 19xx. The calendar repeats every 400 years.
  return day <= 28 || day <= new Date(Date.UTC(2000 + (year % 400), month, 0)).getUTCDate();
}

const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: SECOND } as const;

/** Weeks are read and never written: `10d` is plainer than `1w3d`. */
const READ_UNITS = { w: 7 * DAY, ...UNITS } as const;

/** Milliseconds from `90s`, `1.5h`, `2w` or Go's `1h0m0s`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  if (!/^(\d+(\.\d+)?[smhdw])+$/.test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/([\d.]+)([smhdw])/g)) {
    total += Number(amount) * READ_UNITS[unit as keyof typeof READ_UNITS];
  }
  return Math.round(total);
}

/** The two largest units of a duration, as in `1h5m`. */
export function formatDuration(ms: number): string {
  const parts: string[] = [];
  let rest = ms;
  for (const [unit, size] of Object.entries(UNITS)) {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    if (amount > 0 || parts.length > 0) parts.push(amount > 0 ? `${amount}${unit}` : '');
  }
  return parts.slice(0, 2).join('') || '0s';
}

/** How many milliseconds an HTTP `Retry-After` asks to wait. It holds seconds, or a date. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  if (header === undefined) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - now;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
