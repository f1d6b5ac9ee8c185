// The enriched columns of one record.

import { type Enriched, type EventRecord, recordTime } from '../../model/record.js';
import { type Rules, redactName } from '../../rules/apply.js';
import { labelsColumn } from '../../rules/labels.js';
import { SECOND } from '../../time.js';
import type { Lookups } from './lookups.js';
import type { Exit, ObjectFacts, ObjectReference } from './object-source.js';
import { type Ancestry, ancestryOf, type Find, type Link, orLikelyOwner } from './owners.js';

/** The kubelet and the container runtime each cut their times to the second. */
const TIME_MARGIN = 5 * SECOND;

/** `partial`: the object, an owner or the namespace could not be read. The outcomes after it give no column. */
export type Outcome = 'enriched' | 'partial' | 'missing' | 'denied' | 'skipped' | 'failed' | 'late';

export interface Described {
  outcome: Outcome;
  columns?: Enriched;
}

export interface Describer {
  lookups: Lookups;
  keepsLabels: boolean;
  rules?: Rules;
  timeLeft(): number;
}

/** `record` is as it was before any redaction. */
export async function describe(record: EventRecord, describer: Describer): Promise<Described> {
  const { api_version: apiVersion, kind, namespace, name, object_uid: uid } = record;
  if (kind === undefined || name === undefined) return { outcome: 'skipped' };
  const time = recordTime(record);
  const find = finder(describer, record, time);

  // A Pod's node and exits change, and without a uid it may even be another Pod by now.
  const isEnough = ({ nodeName }: ObjectFacts): boolean =>
    kind !== 'Pod' || (nodeName !== undefined && uid !== undefined && !isCrashLoop(record));
  const own = await find({ apiVersion, kind, namespace, name, uid }, isEnough);
  const first = await orLikelyOwner(own, find, time);
  if ('why' in first) return { outcome: first.why === 'throttled' ? 'failed' : first.why };

  const ancestry = await ancestryOf(first, find, time);
  const { labels, isWhole } = await labelsOf(ancestry, namespace, describer, find);
  const object = 'why' in own ? undefined : own.object;
  const exit = isFailedJob(record) ? await exitOfJob(record, describer) : object && exitOf(record, object, time);
  const { rules } = describer;
  const columns = {
    owner_kind: redactName(ancestry.owner?.kind, rules),
    owner_name: redactName(ancestry.owner?.name, rules),
    node_name: redactName(object?.nodeName, rules),
    exit_reason: redactName(exit?.reason, rules),
    exit_code: exit?.code,
    labels,
  };
  return { outcome: object && isWhole && !ancestry.unread ? 'enriched' : 'partial', columns };
}

function finder({ lookups, timeLeft }: Describer, record: EventRecord, time: number): Find {
  return async (reference, isEnough = () => true) => {
    const isMeant = (object: ObjectFacts): boolean =>
      reference.uid === undefined ? wasThere(reference, object, record, time) : object.uids.includes(reference.uid);
    const answer = await lookups.get(reference, timeLeft(), (object) => isMeant(object) && isEnough(object));
    if (answer.kind !== 'found') return { reference, why: answer.kind };
    return isMeant(answer.object) ? { reference, object: answer.object } : { reference, why: 'missing' };
  };
}

/** With no uid, only its age tells an object from a later one of the same name. */
function wasThere({ kind }: ObjectReference, object: ObjectFacts, record: EventRecord, time: number): boolean {
  const { createdAt = 0, controller } = object;
  // A StatefulSet's next Pod can be made in the very second of the last one's eviction.
  if (kind === 'Pod' && controller?.kind === 'StatefulSet') return createdAt + SECOND <= time;
  if (kind === 'Namespace' || createdAt <= time) return true;
  // The Event's own times are by its sender's clock, and this one by the API server's.
  return createdAt <= Date.parse(JSON.parse(record.raw).metadata?.creationTimestamp);
}

async function labelsOf(
  { links, owner, unread }: Ancestry,
  namespace: string | undefined,
  { keepsLabels, rules }: Describer,
  find: Find,
): Promise<{ labels?: string; isWhole: boolean }> {
  if (!keepsLabels) return { isWhole: true };
  // The namespace must not stand in for an owner that may yet be read, and may say otherwise.
  const isTopKnown = owner !== undefined || unread === undefined || unread.why === 'missing';
  const home = namespace !== undefined && isTopKnown ? await find({ kind: 'Namespace', name: namespace }) : undefined;
  const isHomeUnread = home !== undefined && 'why' in home;
  const layers: Link[] = home === undefined || isHomeUnread ? links : [...links, home];

  const merged = Object.fromEntries(layers.toReversed().flatMap(({ object }) => Object.entries(object.labels)));
  const labels = labelsColumn(merged, rules);
  const isLeftOut = labels === undefined && Object.keys(merged).length > 0;
  return { labels, isWhole: !isHomeUnread && !isLeftOut };
}

/** The kubelet also backs off from pulling an image, which no exit explains. */
function isCrashLoop({ kind, reason, message = '' }: EventRecord): boolean {
  return kind === 'Pod' && reason === 'BackOff' && !/pulling image/i.test(message);
}

/** An exit explains a crash loop of its own container, and only if it came before the Event. */
function exitOf(record: EventRecord, { containers = [] }: ObjectFacts, time: number): Exit | undefined {
  if (!isCrashLoop(record)) return undefined;
  const name =
    /\{(.+)\}/.exec(record.field_path ?? '')?.[1] ?? /failed container (\S+) in pod/.exec(record.message ?? '')?.[1];
  const candidates = containers.filter((container) => name === undefined || container.name === name);
  if (candidates.length !== 1) return undefined;
  return candidates[0]?.exits.find(({ at = 0 }) => at <= time + TIME_MARGIN);
}

/** A Job that ran out of time had its Pods killed, which explains nothing. */
function isFailedJob({ kind, type, reason = '' }: EventRecord): boolean {
  return kind === 'Job' && type === 'Warning' && !['FailedCreate', 'DeadlineExceeded'].includes(reason);
}

/** A Pod that is never restarted writes no Event when it fails. */
async function exitOfJob(
  { namespace, name = '', object_uid: uid }: EventRecord,
  { lookups, timeLeft }: Describer,
): Promise<Exit | undefined> {
  const answer = await lookups.get({ kind: 'Pod', namespace, name, ofJob: true }, timeLeft(), () => false);
  if (answer.kind !== 'found' || (uid !== undefined && answer.object.controller?.uid !== uid)) return undefined;
  const failures = answer.object.containers?.flatMap(({ exits }) => exits).filter(({ code }) => code !== 0);
  return failures?.sort((a, b) => (b.at ?? 0) - (a.at ?? 0))[0];
}
