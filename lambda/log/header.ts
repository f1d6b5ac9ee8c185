import * as z from 'zod';
import { damaged, FORMAT, PASS_FORMAT, parseWithChecksum, type Stored, storedObject, withChecksum } from '../stored.js';
import { checkpointSchema, storedTime } from './checkpoint.js';
import { gapSchema } from './gap.js';

/** Why a run began. It is logged, and nothing branches on it. */
export type Trigger = 'schedule' | 'manual' | 'cli';

/** What a batch says about itself. It travels in the gzip extra field, which readers skip and copies keep. */
const headerSchema = z.object({
  /** That of its checkpoint. */
  format: z.literal([FORMAT, PASS_FORMAT]),
  /** The checkpoint that follows this batch. */
  checkpoint: checkpointSchema,
  count: z.int().min(0),
  /** Of the unzipped lines. */
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  runId: z.string(),
  trigger: z.string(),
  gap: gapSchema.optional(),
  /** Until when the earlier batches are proven to hold everything, by heartbeats too. A stored batch may lack it. */
  quietUntil: storedTime.optional(),
  /** `redact` has replaced it, so it may outlast the rest of its day. */
  rewritten: z.literal(true).optional(),
});

export type Header = z.output<typeof headerSchema>;

/** When the collector last looked before it read this batch, in milliseconds. */
export function previousRunOf(header: Header | undefined): number | undefined {
  return header?.quietUntil === undefined ? undefined : Date.parse(header.quietUntil);
}

/** RFC 1952: the magic number, deflate, FEXTRA, no time, no level hint, an unknown system. */
const GZIP_START = Buffer.from([0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 255]);
const SUBFIELD = 'KL';
const JSON_OFFSET = 16;

/** Reading this much of a batch is sure to cover its header. */
export const MAX_HEADER_BYTES = 12 + 0xffff;

/** Gives a gzip from zlib, whose own ten-byte start has no optional field, a start that holds the header. */
export function encodeBatch(header: Header, gzip: readonly Buffer[]): Buffer {
  // gzip's own header CRC is no option: DuckDB refuses it.
  const json = Buffer.from(withChecksum(header));
  const start = Buffer.alloc(JSON_OFFSET);
  GZIP_START.copy(start);
  start.writeUInt16LE(json.length + 4, 10);
  start.write(SUBFIELD, 12);
  start.writeUInt16LE(json.length, 14);
  const [first = Buffer.alloc(0), ...rest] = gzip;
  return Buffer.concat([start, json, first.subarray(GZIP_START.length), ...rest]);
}

/** Reads the header from the first bytes of the batch that has this number and URL. */
export function decodeHeader(bytes: Buffer, batch: number, url: string): Header {
  const stored = storedObject(`the header of ${url}`);
  const header = parseWithChecksum(headerSchema, subfieldOf(bytes, stored), stored, PASS_FORMAT);
  if (header.checkpoint.nextBatch !== batch + 1) {
    throw damaged(stored, `it belongs to batch ${header.checkpoint.nextBatch - 1}`);
  }
  return header;
}

function subfieldOf(bytes: Buffer, stored: Stored): string {
  const isOurs =
    bytes.length >= JSON_OFFSET &&
    bytes.subarray(0, GZIP_START.length).equals(GZIP_START) &&
    bytes.toString('latin1', 12, 14) === SUBFIELD;
  if (!isOurs) throw damaged(stored, `it does not start as a gzip with a ${SUBFIELD} extra field`);
  const length = bytes.readUInt16LE(14);
  if (bytes.readUInt16LE(10) !== length + 4 || bytes.length < JSON_OFFSET + length) {
    throw damaged(stored, 'its length is wrong');
  }
  return bytes.toString('utf8', JSON_OFFSET, JSON_OFFSET + length);
}
