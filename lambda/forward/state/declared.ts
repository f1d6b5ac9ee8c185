// The destinations that each routes file has, and used to have. Several files may serve one archive, so one that a file
// lacks has not necessarily been removed.

import * as z from 'zod';
import { checksumOf } from '../../stored.js';
import { parseJson } from '../../text.js';
import type { Target } from '../routes/compile.js';
import type { ForwardStore, StateKey } from './progress.js';

/** In a key, where no cluster can have this name. */
const ROUTES_FILES = '_routes';

const declaredSchema = z.object({
  format: z.literal(1),
  current: z.array(z.string()),
  removed: z.array(z.string()),
  /** Those that may have a cursor for records. Absent: any may. */
  records: z.array(z.string()).optional(),
});

type Declared = z.output<typeof declaredSchema>;

/** One that cannot be read counts as empty, which costs some reads and shows too much in `status`. */
function parseDeclared(text: string | undefined): Declared {
  return declaredSchema.safeParse(parseJson(text)).data ?? { format: 1, current: [], removed: [] };
}

export async function readDeclared(
  store: ForwardStore,
  source: string | undefined,
): Promise<{ hadRecords(name: string): boolean; save(targets: Target[]): Promise<void> }> {
  const key = { cluster: ROUTES_FILES, destination: checksumOf({ source }) };
  const found = await store.read(key);
  const before = parseDeclared(found?.text);
  return {
    hadRecords: (name) => before.records?.includes(name) ?? found !== undefined,
    /** Writes only a change. A removed destination keeps its state, and carries on if it comes back. */
    async save(targets) {
      const current = targets.map(({ name }) => name).sort();
      const removed = [...before.removed, ...before.current].filter((name) => !current.includes(name));
      const records = targets.flatMap(({ name, recordRoutes }) => (recordRoutes.length > 0 ? name : [])).sort();
      const text = JSON.stringify({ format: 1, current, removed, records } satisfies Declared);
      if (text !== found?.text) await store.write(key, { version: (found?.version ?? 0) + 1, text });
    },
  };
}

/** Whether a routes file has lost a destination, and no other has it. */
export async function readRemoved(store: ForwardStore, keys: StateKey[]): Promise<(name: string) => boolean> {
  const files: Declared[] = [];
  for (const key of keys.filter(({ cluster }) => cluster === ROUTES_FILES)) {
    files.push(parseDeclared((await store.read(key))?.text));
  }
  const current = new Set(files.flatMap((it) => it.current));
  const removed = new Set(files.flatMap((it) => it.removed));
  return (name) => removed.has(name) && !current.has(name);
}
