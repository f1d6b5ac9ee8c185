import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { LogbookError, TransientError, UsageError } from '../../lambda/errors.js';
import { readSilences, type Silence } from '../../lambda/forward/alerts/silences.js';
import { MEMORY_FORMAT, type MemoryStore } from '../../lambda/forward/state/memory-store.js';
import { asFlag, duration, parseSettings } from '../../lambda/settings.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { DAY } from '../../lambda/time.js';
import { isController, kindAndName, parseObjectName } from '../../query/answers/object-filter.js';
import { archiveFlags } from '../flags.js';
import { activeSilences, type ShownSilence, shown, tableOf } from '../forward/silences.js';
import { note, print, printJson } from '../terminal.js';

const names = (pattern: RegExp, rule: string): z.ZodType<string[] | undefined> =>
  z
    .string()
    .transform((text) => text.split(',').map((it) => it.trim()))
    .refine((all) => all.every((it) => pattern.test(it)), rule)
    .optional();

const COMMENT_RULE = 'must say why in up to 500 characters, such as --comment upgrade';

const silenceFlags = archiveFlags.extend({
  namespace: names(/^[a-z0-9-]{1,63}$/, 'must list whole names of namespaces, such as shop,pay'),
  reason: names(/^[^*?-]{1,128}$/, 'must list whole reasons of Events, such as BackOff,Unhealthy'),
  for: kindAndName.optional(),
  duration: duration.optional(),
  comment: z.string().trim().min(1, COMMENT_RULE).max(500, COMMENT_RULE).optional(),
  list: z.boolean().default(false),
  end: z.string().optional(),
});

type Flags = z.output<typeof silenceFlags>;

/** Silences that have ended are kept so long, for backtests. */
const KEEP_MS = 90 * DAY;
const ATTEMPTS = 10;

export async function run(options: Record<string, unknown>): Promise<number> {
  const flags = parseSettings(silenceFlags, options, asFlag);
  const silence = flags.list || flags.end !== undefined ? undefined : silenceOf(flags);
  const storage = await openStorage(flags);
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
  const { memory } = storage;

  if (silence) {
    const [cluster = '', ...others] = clusters;
    if (others.length > 0)
      throw new UsageError(`a silence is for one cluster. Add --cluster, with one of: ${clusters.join(', ')}.`);
    await change(memory, cluster, (all) => [...all.filter(({ id }) => id !== silence.id), silence]);
    return show(flags, shown(cluster, silence));
  }
  const active = (await Promise.all(clusters.map((cluster) => activeSilences(memory, cluster)))).flat();
  if (flags.list) return show(flags, active);

  const found = active.find(({ id }) => id === flags.end);
  if (!found)
    throw new LogbookError('no silence with that id is in force. "kube-logbook silence --list" shows those that are.');
  const endsAt = Date.now();
  await change(memory, found.cluster, (all) => all.map((it) => (it.id === found.id ? { ...it, endsAt } : it)));
  if (!flags.json) note('It has ended. What it held back and is still firing is sent with the next run.');
  return show(flags, { ...found, endsAt: new Date(endsAt).toISOString() });
}

function silenceOf({ namespace: namespaces, reason: reasons, for: text, duration, comment }: Flags): Silence {
  if (duration === undefined) throw new UsageError('a silence needs --duration, such as --duration 2h.');
  if (comment === undefined)
    throw new UsageError('a silence needs --comment, which tells others why, such as --comment upgrade.');
  const startsAt = Date.now();
  const silence = {
    id: randomBytes(4).toString('hex'),
    startsAt,
    endsAt: startsAt + duration,
    comment,
    namespaces,
    reasons,
  };
  if (text === undefined) return silence;
  const { kinds, name } = parseObjectName(text);
  return { ...silence, for: { text, name, kinds: isController(kinds) ? [...kinds, 'workload'] : kinds } };
}

async function change(store: MemoryStore, cluster: string, edit: (all: Silence[]) => Silence[]): Promise<void> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const remembered = await readSilences(store, cluster);
    const kept = (remembered.value?.silences ?? []).filter(({ endsAt }) => endsAt > Date.now() - KEEP_MS);
    if (await remembered.save({ format: MEMORY_FORMAT, silences: edit(kept) })) return;
  }
  throw new TransientError(`the silences of ${cluster} keep changing. Run it again.`);
}

function show({ json }: Flags, silences: ShownSilence | ShownSilence[]): number {
  const all = [silences].flat();
  if (json) printJson(silences);
  else if (all.length > 0) print(tableOf(all));
  else note('No silence is in force.');
  return 0;
}
