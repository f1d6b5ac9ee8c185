import { printable } from '../lambda/text.js';
import { formatUtc, MINUTE } from '../lambda/time.js';

const CLEAR_LINE = '\r\x1b[K';
const PROGRESS_INTERVAL_MS = 100;
const BAR_WIDTH = 20;

let progressShownAt = 0;

/** Data, to stdout. */
export function print(line: string): void {
  clearProgress();
  process.stdout.write(`${line}\n`);
}

/** A line that may quote untrusted text, to stdout. */
export function printText(line: string): void {
  print(printable(line));
}

/** JSON leaves DEL, the C1 controls and direction marks bare. As escapes they parse the same, and steer nothing. */
export function asJson(value: unknown): string {
  return printable(JSON.stringify(value));
}

export function printJson(value: unknown): void {
  print(asJson(value));
}

/** A remark or an error for people, to stderr. It may quote untrusted text. */
export function note(line: string): void {
  clearProgress();
  process.stderr.write(`${printable(line)}\n`);
}

/** One line that the next overwrites, and only on a terminal. */
export function showProgress(line: string): void {
  if (!process.stderr.isTTY || Date.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = Date.now();
  process.stderr.write(CLEAR_LINE + printable(line).slice(0, (process.stderr.columns || 80) - 1));
}

export function showProgressBar(what: string, done: number, total: number): void {
  const filled = Math.floor((BAR_WIDTH * done) / total);
  showProgress(`[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${Math.floor((100 * done) / total)}% ${what}`);
}

export function clearProgress(): void {
  if (progressShownAt !== 0) process.stderr.write(CLEAR_LINE);
  progressShownAt = 0;
}

export function hasColour(): boolean {
  return process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

/** A stored time by this machine's clock, such as `2026-12-24 22:30:00`. */
export function localTime(stored: string): string {
  const time = new Date(stored);
  return formatUtc(time.getTime() - time.getTimezoneOffset() * MINUTE);
}

export function localZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'local';
}
