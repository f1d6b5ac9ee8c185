// A group, and how long it lasts: as long as any of its troubles.

import { SERIES_SILENCE, subjectOf } from '../../model/fold.js';
import { HARM } from '../../model/known-events.js';
import { objectKey } from '../../model/planned.js';
import type { RecordColumns } from '../../model/record.js';
import { COMBINED, isVague } from '../../model/shapes.js';
import { harmOf, RETRIES, silenceOf } from '../../model/trouble.js';
import { cut } from '../../text.js';
import { DAY, formatTime, HOUR, MINUTE } from '../../time.js';
import { type Alert, hashOf, type Latest, type Severity } from '../destination.js';
import type { AlertRoute } from '../routes/compile.js';
import { NODE_LOST } from './losses.js';
import type { Arrival, Sign } from './news.js';
import type { Fired, Hit } from './window.js';

/** One object's Events of one reason. Times are by the collector's clock, in milliseconds. */
export interface Trouble
  extends Pick<RecordColumns, 'namespace' | 'kind' | 'name' | 'reason' | 'owner_kind' | 'owner_name'> {
  workload?: string;
  node?: string;
  container?: string;
  /** Its first occurrence since it last ended, and its last one, with that one's Event. */
  since: number;
  at: number;
  event?: string;
  /** The object whose Events can end it, by one of these reasons or by its removal. */
  endsWith?: string;
  endedBy?: string[];
  retriedBy?: string[];
  /** It is written once, and lasts until something ends it. */
  isState?: boolean;
  isSeries?: boolean;
  /** How long its sender may say nothing while it goes on. */
  silence?: number;
  cannotRun?: boolean;
  ended?: { at: number; by?: string };
}

export interface Group {
  id: string;
  /** Where its values have been redacted: the key that its destinations know it by. */
  key?: string;
  route: string;
  /** The route's `hash` at the group's last occurrence. */
  routeHash: string;
  /** The destination that its Events picked. With none, it is for those that the route names. */
  picked?: string;
  severity: Severity;
  values: Record<string, string>;
  troubles: Record<string, Trouble>;
  /** Those on its lost node. */
  workloads?: string[];
  latest: Latest;
  /** How much `latest` tells. */
  rank: number;
  /** Its last occurrence, how far that one's sender was behind, and when it was collected. */
  lastAt: number;
  behind: number;
  collectedAt: number;
  longestPause: number;
  /** Until it has fired. */
  hits: Hit[];
  fired?: Fired;
  /** Its status is none of the route's `only`. */
  isPassedOver?: boolean;
  /** The destinations that have it as firing, and when they last heard of it. */
  told: string[];
  toldAt: number;
}

const MAX_VALUE = 253;
const MAX_MESSAGE = 1000;
const MAX_WORKLOADS = 250;

const DEFAULT_QUIET = 15 * MINUTE;
const MAX_GROWN_QUIET = HOUR;

/** A Pod that is replaced may fail as the last one did, and a full quota lets one Pod through now and then. */
const SETTLING = 2 * MINUTE;

export function groupId(route: string, values: Record<string, string>, picked?: string): string {
  return JSON.stringify([route, values, picked]);
}

/** Under the default `groupBy`, what a lost node explains is in the node's own group. */
export function valuesOf(route: AlertRoute, { record, lostNode }: Arrival): Record<string, string> {
  if (lostNode !== undefined && route.isByCause) return { reason: NODE_LOST, workload: cut(lostNode, MAX_VALUE) };
  const values: Record<string, string> = {};
  for (const [field, read] of route.groupBy) {
    const value = read(record);
    if (value) values[field] = cut(value, MAX_VALUE);
  }
  return values;
}

export function newGroup(route: AlertRoute, values: Record<string, string>, picked?: string): Group {
  return {
    ...{ id: groupId(route.name, values, picked), route: route.name, routeHash: route.hash, picked, values },
    ...{ severity: route.severity, troubles: {}, latest: {}, rank: 0, hits: [], told: [], toldAt: 0 },
    ...{ lastAt: 0, behind: 0, collectedAt: 0, longestPause: 0 },
  };
}

export const troubleId = (it: Trouble): string => [objectKey(it), it.reason, it.container, it.endsWith].join('/');

/** Whether a record ends the trouble, or shows that it goes on. It is about the trouble's `endsWith`. */
export function readSign(trouble: Trouble, { record, removed, at, isOld }: Sign): 'ends' | 'goes on' | undefined {
  const { container } = subjectOf(record);
  if (isOld && at < trouble.at) return undefined;
  if (removed) return 'ends';
  if (container && trouble.container && container !== trouble.container) return undefined;
  if (trouble.endedBy?.includes(record.reason ?? '')) return 'ends';
  if (isOld) return undefined;
  const isRetry = !trouble.ended && trouble.retriedBy?.includes(record.reason ?? '');
  return isRetry || (trouble.event !== undefined && trouble.event === record.uid) ? 'goes on' : undefined;
}

export function troubleOf(
  { record, known, hit, isSeries, lostNode }: Pick<Arrival, 'record' | 'known' | 'hit' | 'isSeries' | 'lostNode'>,
  isByCause: boolean,
): Trouble {
  const { namespace, kind, name, reason, owner_kind, owner_name } = record;
  const [since, at] = hit;
  const about = { namespace, kind, name, reason, owner_kind, owner_name, ...subjectOf(record), since, at };
  if (lostNode !== undefined && (isByCause || reason === NODE_LOST)) {
    const endsWith = objectKey({ kind: 'Node', name: lostNode });
    return { ...about, node: lostNode, endsWith, endedBy: ['NodeReady'], isState: true };
  }
  const silence = silenceOf(known);
  const isState = silence === Number.POSITIVE_INFINITY;
  const isRetried = !isState && (known.endedBy !== undefined || record.count >= RETRIES);
  return {
    ...about,
    // An eviction is not undone by its Pod's end.
    ...(!known.stop && {
      endsWith: objectKey(record),
      endedBy: known.endedBy,
      retriedBy: known.retriedBy,
      event: record.uid,
    }),
    ...(isState && { isState }),
    ...(isSeries && { isSeries }),
    ...(isRetried && { silence }),
    ...(kind !== 'Node' && harmOf(known) >= HARM.cannotRun && { cannotRun: true }),
  };
}

/** Counts an arrival in. Whether the group fires by it is seen at the end of the batch. */
export function addTo(group: Group, route: AlertRoute, arrival: Arrival): void {
  const { record, hit, unseenFrom, resumedAt, behind } = arrival;
  const [, at] = hit;
  // Of a count that began before the window, unseen, only the last occurrence is known to lie in it.
  const counted: Hit = unseenFrom !== undefined && unseenFrom < at - route.within ? [at, at, 1] : hit;
  if (group.fired) {
    group.fired.occurrences += counted[2];
    group.longestPause = Math.max(group.longestPause, resumedAt - group.lastAt);
  } else {
    group.hits.push(counted);
  }
  describe(group, arrival);
  if (at >= group.lastAt) Object.assign(group, { lastAt: at, behind });
  group.collectedAt = Math.max(group.collectedAt, Date.parse(record.collected_at));
  // Alertmanager would take another severity for another alert, and never hear the end of this one.
  if (group.told.length === 0) group.severity = route.severity;
}

/** Its message is the newest of those that tell most. */
function describe(group: Group, { record, known, lostNode, isGuess }: Arrival): void {
  const { message, namespace, kind, name, owner_kind, owner_name, exit_reason, exit_code } = record;
  // An exit is not found for every record of a crash loop, so the last that was found stays.
  if ((exit_reason ?? exit_code) !== undefined) {
    group.latest = { ...group.latest, exitReason: exit_reason && cut(exit_reason, MAX_VALUE), exitCode: exit_code };
  }
  const rank = (isVague(message) ? 0 : 100) + 10 * harmOf(known) + (message?.startsWith(COMBINED) ? 0 : 1);
  if (rank >= group.rank) {
    group.rank = rank;
    group.latest = {
      ...group.latest,
      message: message && cut(message, MAX_MESSAGE),
      object: kind && name && cut(`${kind}/${name}`, MAX_VALUE),
      owner: owner_kind && owner_name && cut(`${owner_kind}/${owner_name}`, MAX_VALUE),
    };
  }
  if (lostNode === undefined || isGuess || kind !== 'Pod') return;
  const workloads = new Set(group.workloads).add(cut(`${namespace}/${subjectOf(record).workload}`, MAX_VALUE));
  group.workloads = [...workloads].slice(0, MAX_WORKLOADS);
}

/** When a trouble is over, if nothing more comes. Silence before `coveredFrom` proves nothing. */
export function endOf(trouble: Trouble, group: Group, route: AlertRoute, coveredFrom: number): number {
  const last = Math.max(trouble.at, coveredFrom);
  // A route that was edited may no longer see it.
  if (trouble.isState && route.hash === group.routeHash) return trouble.ended?.at ?? last + DAY;
  const quiet = Math.max(
    route.resolveAfter ?? Math.max(DEFAULT_QUIET, trouble.silence ?? 0),
    trouble.isSeries ? SERIES_SILENCE : 0,
    Math.min(2 * group.longestPause, MAX_GROWN_QUIET),
  );
  return Math.min(last + quiet, (trouble.ended?.at ?? Number.POSITIVE_INFINITY) + SETTLING);
}

/** What to say of a group that has fired. Its times are those of its records, by which a query finds them. */
export function alertOf(cluster: string, group: Group, status: Alert['status'], at: number): Alert {
  const { route, severity, values, latest, workloads, lastAt, behind } = group;
  const { firstSeen, occurrences } = group.fired as Fired;
  return {
    ...{
      key: group.key ?? hashOf([cluster, route, values]),
      status,
      route,
      severity,
      cluster,
      group: values,
      occurrences,
      latest,
    },
    ...{ firstSeen: formatTime(Math.min(firstSeen, lastAt - behind)), lastSeen: formatTime(lastAt - behind) },
    at: formatTime(at),
    ...(workloads && { workloads: workloads.toSorted() }),
  };
}
