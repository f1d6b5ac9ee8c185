// The secret in what the forwarder remembers: open alerts, messages that wait, and silences.

import { gunzipSync, gzipSync } from 'node:zlib';
import { LogbookError } from '../../lambda/errors.js';
import { type Group, groupId, troubleId } from '../../lambda/forward/alerts/groups.js';
import { type Memory, readMemory } from '../../lambda/forward/alerts/memory.js';
import { readSilences } from '../../lambda/forward/alerts/silences.js';
import { hashOf } from '../../lambda/forward/destination.js';
import { FORWARD_KEY_PREFIX, type ForwardStore, type StateKey } from '../../lambda/forward/state/progress.js';
import type { Archive } from '../../lambda/log/ports.js';
import type { Redactor } from '../../lambda/rules/apply.js';
import { isFields } from '../../lambda/settings.js';
import { KIB } from '../../lambda/sizes.js';
import type { Copy, Search } from './copy.js';

/** The fields that hold no Event text. A pattern for tokens must not change an alert's key. */
const OURS =
  /^(id|key|members|route|routeHash|picked|told|to|runbook|severity|status|cluster|at|firstSeen|lastSeen|seen|events|object_uid|endedBy|overflow|event|collected_at|last_seen|first_seen|origin)$/;

/** A DynamoDB item holds 400 KB. */
const MAX_BYTES = 350 * KIB;

function redactAll<T>(value: T, redact: Redactor): T {
  if (typeof value === 'string') return redact(value) as T;
  if (Array.isArray(value)) return value.map((it) => redactAll(it, redact)) as T;
  if (!isFields(value)) return value;
  const fields = Object.entries(value).map(([name, field]) => {
    if (name === 'labels' && typeof field === 'string')
      return [name, JSON.stringify(redactLabels(JSON.parse(field), redact))];
    return [name, OURS.test(name) ? field : redactAll(field, redact)];
  });
  return Object.fromEntries(fields) as T;
}

function redactLabels(labels: Record<string, string>, redact: Redactor): object {
  return Object.fromEntries(Object.entries(labels).map(([key, value]) => [redact(key), redact(value, key)]));
}

/** A group whose values change keeps its key, under which its destinations must hear of its end. */
function redactGroup<G extends Pick<Group, 'route' | 'values' | 'key'>>(
  cluster: string,
  group: G,
  redact: Redactor,
): G {
  const clean = redactAll(group, redact);
  const isSame = JSON.stringify(clean.values) === JSON.stringify(group.values);
  return isSame ? clean : { ...clean, key: group.key ?? hashOf([cluster, group.route, group.values]) };
}

export function redactMemory(cluster: string, memory: Memory, redact: Redactor): Memory {
  const { engine, outbox } = memory;
  const ids = new Set<string>();
  const groups = engine.groups.map((group) => {
    const clean = redactGroup(cluster, group, redact);
    const renamed = clean.key === group.key ? group.id : groupId(clean.route, clean.values, clean.picked);
    const id = ids.has(renamed) ? groupId(clean.route, clean.values, clean.key) : renamed;
    ids.add(id);
    return {
      ...clean,
      id,
      troubles: Object.fromEntries(Object.values(clean.troubles).map((it) => [troubleId(it), it])),
    };
  });
  const { news, baseline } = engine;
  return {
    ...memory,
    engine: {
      ...engine,
      groups,
      news: redactAll(news, redact),
      standing: redactAll(engine.standing, redact),
      baseline: baseline && { ...baseline, bins: baseline.bins.map(([peers, bins]) => [redact(peers), bins]) },
    },
    outbox: {
      ...outbox,
      notices: redactAll(outbox.notices, redact),
      storms: outbox.storms.map(([pager, storms]) => [pager, redactAll(storms, redact)]),
    },
  };
}

export const holds = (cluster: string, memory: Memory, redact: Redactor): boolean =>
  JSON.stringify(redactMemory(cluster, memory, redact)) !== JSON.stringify(memory);

export const silencesHold = (silences: object, redact: Redactor): boolean =>
  JSON.stringify(redactAll(silences, redact)) !== JSON.stringify(silences);

async function memoriesOf(archive: Archive, cluster: string): Promise<string[]> {
  const { prefixes, objects } = await archive.list(`${FORWARD_KEY_PREFIX}${cluster}/`, '_alerts-');
  return [...prefixes, ...objects.map(({ key }) => key)].flatMap((it) => /\/_alerts-(\w+)/.exec(it)?.[1] ?? []);
}

/**
 * `newestBatch` is the last that holds the secret. A memory that has yet to read it is written too, so that a run which
 * has read it as it was cannot store what it made of it.
 */
export async function searchAlerts(
  { storage, secret: { redact } }: Search,
  cluster: string,
  newestBatch: number,
): Promise<Copy[]> {
  const { archive, memory: store, state } = storage;
  const copies: Copy[] = [];
  for (const id of await memoriesOf(archive, cluster)) {
    const { value } = await readMemory(store, cluster, id);
    if (!value) continue;
    const isPrecaution = !holds(cluster, value, redact);
    if (isPrecaution && (value.isIdle || value.next.batch > newestBatch)) continue;
    const clean = async (): Promise<void> => {
      const now = await readMemory(store, cluster, id);
      if (now.value) await now.save({ ...redactMemory(cluster, now.value, redact), redactedAt: Date.now() });
    };
    copies.push({ kind: 'alertMemories', where: store.describe(`${cluster}/_alerts-${id}`), isPrecaution, clean });
  }
  const silences = await readSilences(store, cluster);
  if (silences.value && silencesHold(silences.value, redact)) {
    const redacted = redactAll(silences.value, redact);
    const clean = async (): Promise<void> => void (await silences.save(redacted));
    copies.push({ kind: 'alertMemories', where: store.describe(`${cluster}/_silences`), clean });
  }
  for (const key of (await state?.keys())?.filter((it) => it.cluster === cluster) ?? []) {
    copies.push(...(await searchOwnAlerts(state as ForwardStore, key, redact)));
  }
  return copies;
}

/** Those that format 2 kept beside a destination's cursor, and that no memory has taken over yet. */
async function searchOwnAlerts(state: ForwardStore, key: StateKey, redact: Redactor): Promise<Copy[]> {
  const head = await state.read(key);
  const stored = await state.readBytes(key);
  if (!head || !stored?.length) return [];
  const alerts = JSON.parse(gunzipSync(stored).toString());
  const groups = alerts.groups.map((group: Group) => redactGroup(key.cluster, group, redact));
  const text = JSON.stringify({ ...redactAll(alerts, redact), groups });
  if (text === JSON.stringify(alerts)) return [];
  const where = state.describe(key);
  const clean = async (): Promise<void> => {
    const bytes = gzipSync(text);
    if (bytes.length > MAX_BYTES)
      throw new LogbookError(
        `${where} is too large to rewrite. Run "kube-logbook forward" once, which moves its alerts to the archive.`,
      );
    await state.write(key, { ...head, version: head.version + 1 }, bytes);
  };
  return [{ kind: 'alertMemories', where, clean }];
}
