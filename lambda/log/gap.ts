import * as z from 'zod';
import { FORMAT, parseStored, parseStoredJson } from '../stored.js';
import { storedTime } from './checkpoint.js';

/** A span of time from which versions may be missing. */
export const gapSchema = z.object({
  format: z.literal(FORMAT),
  cluster: z.string(),
  /** The batch that was committed with this gap. */
  batch: z.int().min(1),
  reason: z.enum(['events-expired', 'history-expired', 'revision-rewound', 'cluster-replaced']),
  gap_start: storedTime,
  gap_end: storedTime,
});

export type Gap = z.output<typeof gapSchema>;
export type GapReason = Gap['reason'];

/** The batch that comes with such a gap holds every live Event again, however old. */
export const isResync = (gap?: Gap): boolean =>
  gap?.reason === 'revision-rewound' || gap?.reason === 'cluster-replaced';

export function encodeGap(gap: Gap): Buffer {
  return Buffer.from(`${JSON.stringify(gap)}\n`);
}

export function decodeGap(bytes: Buffer, url: string): Gap {
  const stored = { what: `the gap record ${url}`, fix: "Restore it from a copy: its batch's header holds one." };
  return parseStored(gapSchema, parseStoredJson(bytes.toString(), stored), stored);
}

export function describeGap(gap: Gap): string {
  return `${gap.reason} from ${gap.gap_start} to ${gap.gap_end}`;
}
