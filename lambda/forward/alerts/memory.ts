// All that a destination's alerts must remember from run to run, as the bytes beside its progress.

import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { damaged, parseStored, parseStoredJson, type Stored } from '../../stored.js';
import type { EngineState } from './engine.js';
import type { Outbox, Storm } from './outbox.js';

const MEMORY_FORMAT = 1;

export type Memory = EngineState & Outbox & { storms: Storm[] };

const anyList = z.custom<never[]>(Array.isArray);

/** gzip's checksum vouches for the entries, which are too many to check one by one. */
const memorySchema = z.object({
  format: z.literal(MEMORY_FORMAT),
  events: anyList,
  groups: anyList,
  storms: anyList,
  messages: anyList,
  held: anyList,
  isAfterHole: z.boolean().optional(),
});

export function encodeMemory(memory: Memory): Buffer {
  return gzipSync(JSON.stringify({ format: MEMORY_FORMAT, ...memory }));
}

export function decodeMemory(bytes: Buffer | undefined, stored: Stored): Memory {
  if (!bytes?.length) return { events: [], groups: [], storms: [], messages: [], held: [] };
  let text: string;
  try {
    text = gunzipSync(bytes).toString();
  } catch {
    throw damaged(stored, 'its alerts do not unzip');
  }
  return parseStored(memorySchema, parseStoredJson(text, stored), stored, MEMORY_FORMAT);
}
