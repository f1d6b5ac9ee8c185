import { MINUTE } from '../../lambda/time.js';

/** A stored time by this machine's clock, such as `2026-12-24 22:30:00`. */
export function localTime(stored: string): string {
  const time = new Date(stored);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * MINUTE).toISOString();
  return local.replace('T', ' ').replace(/\.\d+Z$/, '');
}

export function localZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'local';
}
