// Cuts an answer to what a client passes on whole, and says what went.

import type { Fields } from '../../lambda/settings.js';
import { cut } from '../../lambda/text.js';
import type { Coverage } from '../../query/plan/coverage.js';
import { UNTRUSTED } from './tools.js';

export const MAX_ITEMS = 500;

const MAX_BYTES = 19_000;
const MAX_TEXT = 2000;
const MAX_CAVEATS = 10;

export interface Answer {
  /** What the result calls its `items`. */
  name: string;
  items: unknown[];
  keepsLast?: boolean;
  beside?: Fields;
  /** For when some items do not fit. */
  advice: string;
  coverage: Coverage & { since?: string; until?: string };
}

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export function toResult({ name, items, keepsLast, beside, advice, coverage }: Answer): Fields {
  const omitted: string[] = [];
  const { gaps, warnings } = coverage;
  if (Math.max(gaps.length, warnings.length) > MAX_CAVEATS)
    omitted.push(`Coverage has ${gaps.length} gaps and ${warnings.length} warnings. A shorter range shows them all.`);
  const caveats = { gaps: gaps.slice(-MAX_CAVEATS), warnings: warnings.slice(-MAX_CAVEATS).map((it) => cut(it, 500)) };
  const head = { untrusted: UNTRUSTED, coverage: { ...coverage, ...caveats }, ...beside };

  const kept: unknown[] = [];
  let [room, hasCutText] = [MAX_BYTES - sizeOf(head), false];
  for (const item of (keepsLast ? items.toReversed() : items).slice(0, MAX_ITEMS)) {
    const json = JSON.stringify(item, (_, value) => (typeof value === 'string' ? cut(value, MAX_TEXT) : value));
    room -= Buffer.byteLength(json) + 1;
    if (room < 0) break;
    hasCutText ||= json !== JSON.stringify(item);
    kept.push(JSON.parse(json));
  }
  const total = items.length > MAX_ITEMS ? `over ${MAX_ITEMS}` : items.length;
  if (kept.length < items.length) omitted.push(`This is ${kept.length} of ${total} ${name}. ${advice}`);
  if (hasCutText) omitted.push(`A text is cut at ${MAX_TEXT} characters. Read the rest with substr in query.`);
  return {
    ...head,
    [name]: keepsLast ? kept.toReversed() : kept,
    ...(omitted.length > 0 && { omitted: omitted.join(' ') }),
  };
}
