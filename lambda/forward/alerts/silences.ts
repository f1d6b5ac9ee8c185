// Silences: which troubles are held back, and until when.

import * as z from 'zod';
import { JOB_POD } from '../../model/workload.js';
import { MEMORY_FORMAT, type MemoryStore, Remembered } from '../state/memory-store.js';
import type { Trouble } from './groups.js';

/** Times are in milliseconds. Each filter that is set must match. */
const silenceSchema = z.object({
  id: z.string(),
  startsAt: z.number(),
  endsAt: z.number(),
  comment: z.string(),
  namespaces: z.array(z.string()).optional(),
  reasons: z.array(z.string()).optional(),
  /** `kinds` are the spellings of its kind, in lower case. `workload` is among them for a controller. */
  for: z.object({ text: z.string(), kinds: z.array(z.string()), name: z.string() }).optional(),
});

export type Silence = z.output<typeof silenceSchema>;

const schema = z.object({ format: z.literal(MEMORY_FORMAT), silences: z.array(silenceSchema) });

/** Those that have ended stay for backtests. */
export function readSilences(store: MemoryStore, cluster: string): Promise<Remembered<z.output<typeof schema>>> {
  const kind = { schema, what: `the list of ${cluster}'s silences`, ifDeleted: 'that ends them all' };
  return Remembered.read(store, `${cluster}/_silences`, kind);
}

const OWN_POD = new RegExp(`^${JOB_POD}$`);

function isAbout({ kinds, name }: NonNullable<Silence['for']>, trouble: Trouble): boolean {
  const is = (kind: string | undefined, its: string | undefined): boolean =>
    its === name && kinds.includes(kind?.toLowerCase() ?? '');
  const isItsPod = kinds.includes('workload') && trouble.kind === 'Pod' && trouble.name?.startsWith(name);
  return (
    is(trouble.kind, trouble.name) ||
    is(trouble.owner_kind, trouble.owner_name) ||
    is('namespace', trouble.namespace) ||
    is('node', trouble.node) ||
    is('workload', trouble.workload) ||
    (isItsPod === true && OWN_POD.test(trouble.name?.slice(name.length) ?? ''))
  );
}

/** `cause` is the reason of the trouble's group, which may be that of a lost node. */
export function silencesOf(silences: readonly Silence[], trouble: Trouble, cause: string | undefined): Silence[] {
  const reasons = [trouble.reason, cause].map((it) => it?.toLowerCase());
  return silences.filter(
    (it) =>
      (it.namespaces?.includes(trouble.namespace ?? '') ?? true) &&
      (it.reasons?.some((reason) => reasons.includes(reason.toLowerCase())) ?? true) &&
      (it.for === undefined || isAbout(it.for, trouble)),
  );
}

/** The first time from `time` on that none of them covers. */
export function afterSilences(silences: readonly Silence[], time: number): number {
  const covering = silences.find(({ startsAt, endsAt }) => startsAt <= time && time < endsAt);
  return covering ? afterSilences(silences, covering.endsAt) : time;
}
