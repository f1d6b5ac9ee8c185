// What earlier look-ups found, for a record whose own look-up failed.

import { nodeOf } from '../../model/node.js';
import { objectKey } from '../../model/planned.js';
import { labelsOf, type RecordColumns } from '../../model/record.js';
import { workloadOf } from '../../model/workload.js';
import { DAY, HOUR } from '../../time.js';
import { REMEMBER_MS } from '../counts.js';

/** `at` is when a record last told of it, and `labelsAt` when one had these labels. */
interface Facts extends Pick<RecordColumns, 'owner_kind' | 'owner_name' | 'labels' | 'node_name' | 'object_uid'> {
  at: number;
  labelsAt?: number;
  exit?: { of: string; reason?: string; code?: number };
  /** When an Event last ended a trouble of it, by its sender's clock. */
  endedAt?: number;
}

export interface ObjectsState {
  objects: [key: string, facts: Facts][];
  workloads: [namespace: string, workloads: [name: string, facts: Facts][]][];
}

const KEEP_WORKLOADS = 7 * DAY;
const MAX_OBJECTS = 100_000;

/** A look-up can find only some of the labels, so one that is missing counts as removed only after this long. */
const LABEL_GRACE = HOUR;

const exitKey = ({ reason, field_path }: RecordColumns): string => `${reason} ${field_path}`;

/** It is the same with and without a look-up. */
const guessOf = ({ kind, namespace, name, host }: RecordColumns): string =>
  workloadOf({ kind, namespace, name, host }) ?? '';

export const wasLookedUp = (record: RecordColumns): boolean =>
  (record.owner_name ?? record.node_name ?? record.labels) !== undefined;

/** Of one cluster. */
export class Objects {
  readonly #objects: Map<string, Facts>;
  readonly #workloads: Map<string, Map<string, Facts>>;
  readonly #ofNamespaces = new Map<string, string | undefined>();
  #now = 0;

  constructor({ objects, workloads }: ObjectsState = { objects: [], workloads: [] }) {
    this.#objects = new Map(objects);
    this.#workloads = new Map(workloads.map(([namespace, own]) => [namespace, new Map(own)]));
  }

  get state(): ObjectsState {
    const since = (facts: Map<string, Facts>, age: number): [string, Facts][] =>
      [...facts].filter(([, { at }]) => at >= this.#now - age);
    const workloads = [...this.#workloads].map(([namespace, own]): ObjectsState['workloads'][number] => [
      namespace,
      since(own, KEEP_WORKLOADS),
    ]);
    return { objects: since(this.#objects, REMEMBER_MS), workloads: workloads.filter(([, own]) => own.length > 0) };
  }

  learn(records: readonly RecordColumns[], now: number): void {
    this.#now = now;
    this.#ofNamespaces.clear();
    for (const record of records) {
      const node = record.kind === 'Pod' ? nodeOf(record) : undefined;
      if (node !== undefined) this.factsOf(record).node_name = node;
      if (!wasLookedUp(record)) continue;
      const { namespace = '', exit_reason: reason, exit_code: code } = record;
      const own = this.factsOf(record);
      if ((reason ?? code) !== undefined) own.exit = { of: exitKey(record), reason, code };
      this.#update(own, record);
      if (record.owner_name === undefined) continue;
      const workloads = this.#workloads.get(namespace) ?? new Map<string, Facts>();
      const workload = { ...workloads.get(guessOf(record)), at: now };
      this.#update(workload, record);
      this.#workloads.set(namespace, workloads.set(guessOf(record), workload));
    }
    for (const key of this.#objects.keys()) {
      if (this.#objects.size <= MAX_OBJECTS) break;
      this.#objects.delete(key);
    }
  }

  /** The record with what its object had last, else its workload, else all the workloads of its namespace. */
  complete(record: RecordColumns): RecordColumns {
    const own = this.find(record);
    const { namespace = '', kind, node_name, owner_name } = record;
    const wasRead = kind === 'Pod' ? node_name !== undefined : owner_name !== undefined;
    const isWhole = wasRead && owner_name !== undefined;
    const workload = isWhole ? undefined : this.#workloads.get(namespace)?.get(guessOf(record));
    const owned = [record, own, workload].find((it) => it?.owner_name !== undefined);
    const inherited = own?.labels ?? (owned || wasRead ? workload?.labels : this.#labelsOfNamespace(namespace));
    if (!own && !workload && inherited === undefined) return record;
    const exit = !wasRead && own?.exit?.of === exitKey(record) ? own.exit : undefined;
    return {
      ...record,
      owner_kind: owned?.owner_kind,
      owner_name: owned?.owner_name,
      node_name: nodeOf(record) ?? own?.node_name,
      exit_reason: record.exit_reason ?? exit?.reason,
      exit_code: record.exit_code ?? exit?.code,
      labels: merged(inherited, record.labels),
    };
  }

  /** A StatefulSet's Pod comes back with the same name, perhaps on another node. */
  find(record: RecordColumns): Facts | undefined {
    const facts = this.#objects.get(objectKey(record));
    const isAnother = facts?.object_uid && record.object_uid && facts.object_uid !== record.object_uid;
    return isAnother ? undefined : facts;
  }

  /** To add to. */
  factsOf(record: RecordColumns): Facts {
    const facts = Object.assign(this.find(record) ?? {}, { at: this.#now }) as Facts;
    facts.object_uid ??= record.object_uid;
    this.#objects.delete(objectKey(record));
    this.#objects.set(objectKey(record), facts);
    return facts;
  }

  #update(facts: Facts, { owner_kind, owner_name, labels }: RecordColumns): void {
    if (owner_name !== undefined) Object.assign(facts, { owner_kind, owner_name });
    const hasLostSome = labels !== facts.labels && labelsOf({ labels }).size < labelsOf(facts).size;
    const isInGrace = this.#now - (facts.labelsAt ?? 0) < LABEL_GRACE;
    if (!(hasLostSome && isInGrace)) Object.assign(facts, { labels, labelsAt: this.#now });
  }

  /** No Event tells a namespace's own labels, but all its workloads have them. */
  #labelsOfNamespace(namespace: string): string | undefined {
    if (namespace === '' || !this.#workloads.has(namespace)) return undefined;
    if (!this.#ofNamespaces.has(namespace)) {
      const [first = [], ...others] = [...(this.#workloads.get(namespace)?.values() ?? [])].map(labelsOf);
      const shared = [...first].filter(([key, value]) => others.every((it) => it.get(key) === value));
      this.#ofNamespaces.set(namespace, shared.length > 0 ? JSON.stringify(Object.fromEntries(shared)) : undefined);
    }
    return this.#ofNamespaces.get(namespace);
  }
}

function merged(inherited: string | undefined, own: string | undefined): string | undefined {
  if (inherited === undefined || own === undefined || inherited === own) return own ?? inherited;
  return JSON.stringify({ ...JSON.parse(inherited), ...JSON.parse(own) });
}
