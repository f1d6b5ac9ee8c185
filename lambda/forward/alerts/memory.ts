// All that a cluster's alerts must remember from run to run, and which memory a routes file uses.

import * as z from 'zod';
import { TransientError } from '../../errors.js';
import { checksumOf } from '../../stored.js';
import type { Routes } from '../routes/compile.js';
import { MEMORY_FORMAT, type MemoryStore, Remembered } from '../state/memory-store.js';
import { storedPlace } from '../state/progress.js';
import type { EngineState } from './engine.js';
import { outboxSchema } from './outbox.js';

/** Times are in milliseconds. */
const memorySchema = z.object({
  format: z.literal(MEMORY_FORMAT),
  /** Its notices are numbered from then. */
  createdAt: z.number(),
  /** The `createdAt` of the log that it reads. */
  log: z.string(),
  next: storedPlace,
  /** Until `next` is here, batches only tell how things stand. */
  start: storedPlace.optional(),
  /** It was made again, and of the time until then tells only what is still firing. */
  rebuiltUntil: z.number().optional(),
  /** No route has an alert, and nothing is open, so `next` stands still. */
  isIdle: z.boolean().optional(),
  destinations: z.array(z.string()),
  /** The destinations whose own state still holds the alerts that this has taken over. */
  leftovers: z.array(z.string()),
  engine: z.custom<EngineState>((it) => Array.isArray((it as EngineState | undefined)?.groups)),
  outbox: outboxSchema,
  /** Batches that were gone from the archive before they were read. */
  lostBatches: z.int().min(0),
  redactedAt: z.number().optional(),
  /** Why it cannot read on. */
  failure: z.string().optional(),
});

export type Memory = z.output<typeof memorySchema>;

export function readMemory(store: MemoryStore, cluster: string, id: string): Promise<Remembered<Memory>> {
  const ifDeleted = 'the next run rebuilds it, and sends what is still firing once more';
  const kind = { schema: memorySchema, what: `the memory of ${cluster}'s alerts`, ifDeleted };
  return Remembered.read(store, `${cluster}/_alerts-${id}`, kind);
}

/** Several routes files may serve one archive. A file is known by its destinations, wherever it is run from. */
const fileSchema = z.object({
  id: z.string(),
  firstRunAt: z.number(),
  /** Those that take alerts, and those of them that a route leads to. */
  destinations: z.array(z.string()),
  alerting: z.array(z.string()),
  /** Those that have had a memory. */
  clusters: z.array(z.string()),
});

export type AlertingFile = z.output<typeof fileSchema>;

const filesSchema = z.object({ format: z.literal(MEMORY_FORMAT), files: z.array(fileSchema) });

export function readAlertingFiles(store: MemoryStore): Promise<Remembered<z.output<typeof filesSchema>>> {
  const ifDeleted = 'the next run writes it again';
  return Remembered.read(store, '_any/_alerts', {
    schema: filesSchema,
    what: "the list of alerts' memories",
    ifDeleted,
  });
}

const ATTEMPTS = 3;

/** Finds or adds the entry of these routes, and notes that `clusters` have a memory. */
export async function register(
  store: MemoryStore,
  { targets }: Routes,
  now: number,
  clusters: string[] = [],
): Promise<AlertingFile | undefined> {
  const names = targets.filter(({ traits }) => traits.alerts).map(({ name }) => name);
  if (names.length === 0) return undefined;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const remembered = await readAlertingFiles(store);
    const { files = [] } = remembered.value ?? {};
    const found = files.find(({ destinations }) => destinations.some((name) => names.includes(name)));
    const file: AlertingFile = {
      id: found?.id ?? checksumOf({ names: names.toSorted(), taken: files.length }),
      firstRunAt: found?.firstRunAt ?? now,
      destinations: names.toSorted(),
      alerting: targets.flatMap(({ name, hasAlerts }) => (hasAlerts ? name : [])).sort(),
      clusters: [...new Set([...(found?.clusters ?? []), ...clusters])],
    };
    const all = found ? files.map((it) => (it === found ? file : it)) : [...files, file];
    if (await remembered.save({ format: MEMORY_FORMAT, files: all })) return file;
  }
  throw new TransientError(`${store.describe('_any/_alerts')} keeps changing. Run fewer forwarders at once.`);
}
