// From an Event's object to its topmost controller.
import type { ObjectFacts, ObjectReference } from '../../archive/object-source.js';
import { CRON_TIME, HASH, JOB_POD, ORDINAL, SUFFIX } from '../../archive/workload.js';
import type { Answer } from './lookups.js';

/** References can form a circle. */
const MAX_DEPTH = 8;

/** These are nearly always made by something else, so one that cannot be read must not pass for the top. */
const MIDDLE_KINDS = ['ReplicaSet', 'Job', 'ReplicationController'];

/** What a name says of who made it: `ending` is what that owner adds to its own. The nearest owners come first. */
const MAKERS: { of: string; kind: string; ending: string }[] = [
  { of: 'Pod', kind: 'ReplicaSet', ending: `(?<=${HASH})${SUFFIX}` },
  { of: 'Pod', kind: 'Job', ending: SUFFIX },
  { of: 'Pod', kind: 'Deployment', ending: HASH + SUFFIX },
  { of: 'Pod', kind: 'CronJob', ending: CRON_TIME + JOB_POD },
  { of: 'Pod', kind: 'DaemonSet', ending: SUFFIX },
  { of: 'Pod', kind: 'Job', ending: ORDINAL + SUFFIX },
  { of: 'Pod', kind: 'StatefulSet', ending: ORDINAL },
  { of: 'Pod', kind: 'Rollout', ending: HASH + SUFFIX },
  { of: 'ReplicaSet', kind: 'Deployment', ending: HASH },
  { of: 'ReplicaSet', kind: 'Rollout', ending: HASH },
  { of: 'Job', kind: 'CronJob', ending: CRON_TIME },
];
const COMPILED_MAKERS = MAKERS.map((it) => ({ ...it, ending: new RegExp(`${it.ending}$`) }));

export interface Link {
  reference: ObjectReference;
  object: ObjectFacts;
}

/** What could not be read, and why. */
export interface Unread {
  reference: ObjectReference;
  why: Exclude<Answer['kind'], 'found'>;
}

/** Gives the very object that the reference means: another of its name counts as missing. For `isEnough`, see `Lookups`. */
export type Find = (reference: ObjectReference, isEnough?: (object: ObjectFacts) => boolean) => Promise<Link | Unread>;

export interface Ancestry {
  /** The objects that were read, from the lowest up. */
  links: Link[];
  /** Absent where the top is not known. */
  owner?: ObjectReference;
  /** Where the way up ended early. */
  unread?: Unread;
}

export async function ancestryOf(first: Link, find: Find): Promise<Ancestry> {
  const links = [first];
  let top = first;
  while (top.object.controller && links.length < MAX_DEPTH) {
    const reference = { ...top.object.controller, namespace: first.reference.namespace };
    // A static Pod's controller is its Node. Its name tells its workload better.
    if (reference.kind === 'Node') return { links };

    const next = await orItsMaker(await find(reference), find);
    if ('why' in next) {
      const isSurelyUnread = next.why === 'missing' || next.why === 'denied' || next.why === 'skipped';
      const isTop = isSurelyUnread && !MIDDLE_KINDS.includes(reference.kind);
      return { links, owner: isTop ? reference : undefined, unread: next };
    }
    links.push(next);
    top = next;
  }
  return { links, owner: top.object.controller ? undefined : top.reference };
}

/** In place of an object that is gone, the owner that its name points to, if that exists. */
export async function orItsMaker(result: Link | Unread, find: Find): Promise<Link | Unread> {
  if (!('why' in result) || result.why !== 'missing') return result;
  const { kind, name, namespace } = result.reference;
  for (const maker of COMPILED_MAKERS) {
    if (maker.of !== kind || !maker.ending.test(name)) continue;
    const found = await find({ kind: maker.kind, namespace, name: name.replace(maker.ending, '') });
    // Only a maker that is known not to be there leaves the way open to the next.
    if (!('why' in found) || found.why !== 'missing') return found;
  }
  return result;
}
