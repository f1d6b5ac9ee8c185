import { clock, MINUTE } from '../../lambda/time.js';

/** A stored time by this machine's clock, such as `2026-12-24 22:30:00`. */
export function localTime(stored: string): string {
  const time = new Date(stored);
  return clock(time.getTime() - time.getTimezoneOffset() * MINUTE);
}

export function localZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'local';
}
