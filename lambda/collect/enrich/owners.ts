// From an Event's object to its topmost controller.

import { cronJobOf, HASH, ORDINAL, SUFFIX } from '../../model/workload.js';
import type { Answer } from './lookups.js';
import type { ObjectFacts, ObjectReference } from './object-source.js';

/** References can form a circle. */
const MAX_DEPTH = 8;

/** These are nearly always made by something else, so one that cannot be read must not pass for the top. */
const MIDDLE_KINDS = ['ReplicaSet', 'Job', 'ReplicationController'];

/** Gives the name of the owner that would have made an object of this name, by this time. */
type OwnerName = (name: string, time: number) => string | undefined;

function less(ending: string): OwnerName {
  const pattern = new RegExp(`^(.+)${ending}$`);
  return (name) => pattern.exec(name)?.[1];
}

const jobOfPod = less(SUFFIX);

/** What a name says of who made it. The nearest owners come first, and those of one line cannot be told apart. */
const LIKELY_OWNERS: { of: string; kinds: string[]; name: OwnerName }[] = [
  { of: 'Pod', kinds: ['ReplicaSet'], name: less(`(?<=${HASH})${SUFFIX}`) },
  { of: 'Pod', kinds: ['Job', 'DaemonSet'], name: jobOfPod },
  { of: 'Pod', kinds: ['Deployment', 'Rollout'], name: less(HASH + SUFFIX) },
  { of: 'Pod', kinds: ['CronJob'], name: (pod, time) => cronJobOf(jobOfPod(pod, time) ?? '', time) },
  { of: 'Pod', kinds: ['Job'], name: less(ORDINAL + SUFFIX) },
  { of: 'Pod', kinds: ['StatefulSet'], name: less(ORDINAL) },
  { of: 'ReplicaSet', kinds: ['Deployment', 'Rollout'], name: less(HASH) },
  { of: 'Job', kinds: ['CronJob'], name: cronJobOf },
];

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

export async function ancestryOf(first: Link, find: Find, time: number): Promise<Ancestry> {
  const links = [first];
  let top = first;
  while (top.object.controller && links.length < MAX_DEPTH) {
    const reference = { ...top.object.controller, namespace: first.reference.namespace };
    // A static Pod's controller is its Node. Its name tells its workload better.
    if (reference.kind === 'Node') return { links };

    const next = await orLikelyOwner(await find(reference), find, time);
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

/** In place of an object that is gone, the owner that its name points to, if just one such exists. */
export async function orLikelyOwner(result: Link | Unread, find: Find, time: number): Promise<Link | Unread> {
  if (!('why' in result) || result.why !== 'missing') return result;
  const { reference } = result;
  for (const candidate of LIKELY_OWNERS.filter(({ of }) => of === reference.kind)) {
    const name = candidate.name(reference.name, time);
    if (name === undefined) continue;
    const answers: (Link | Unread)[] = [];
    for (const kind of candidate.kinds) answers.push(await find({ kind, namespace: reference.namespace, name }));

    const [found, rival] = answers.filter((it) => !('why' in it));
    if (found) return rival ? result : found;
    // Only a candidate that is known not to be there leaves the way open to the next.
    const unread = answers.find((it) => 'why' in it && it.why !== 'missing');
    if (unread) return unread;
  }
  return result;
}
