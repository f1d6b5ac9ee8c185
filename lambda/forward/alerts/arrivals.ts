// What one batch brings to the alerts. It is gathered apart, so that a batch that cannot be read changes nothing.

import type { LookBack } from '../../days/look-back.js';
import { eventVersionOf, Versions } from '../../days/versions.js';
import { previousRunOf } from '../../log/header.js';
import type { BatchStep } from '../../log/reader.js';
import type { Version } from '../../model/fold.js';
import { eventKey } from '../../model/identity.js';
import type { RecordColumns } from '../../model/record.js';
import { cut } from '../../text.js';
import { MINUTE } from '../../time.js';
import type { Latest } from '../destination.js';
import type { AlertRoute } from '../routes/compile.js';
import { type Hit, hitOf, isNew, type LastVersion, lastVersionOf } from './occurrences.js';

/** The new occurrences of one group. */
export interface Arrival {
  route: AlertRoute;
  values: Record<string, string>;
  hits: Hit[];
  latest: Latest;
  lastSeen: number;
  collectedAt: number;
  /** One of its Events is a series, which its sender writes only every half hour. */
  hasSeries: boolean;
}

/** By key, the Events that a route matches. */
export type Seen = Map<string, LastVersion>;

interface Arrivals {
  events: Seen;
  groups: Map<string, Arrival>;
}

/** A version that some routes match. */
interface Match {
  record: RecordColumns;
  routes: AlertRoute[];
  isSeries: boolean;
}

const MAX_VALUE = 253;
const MAX_MESSAGE = 1000;

/** An occurrence that is collected later than this is history. */
export function horizonOf({ within, resolveAfter }: AlertRoute): number {
  return Math.max(within, resolveAfter, 5 * MINUTE);
}

export function groupKey(route: string, values: Record<string, string>): string {
  return JSON.stringify([route, values]);
}

/** An Event that goes on, and is not `known`, is looked for in the `past`. */
export async function gather(
  all: readonly AlertRoute[],
  { place, header, records }: BatchStep,
  known: Seen,
  past?: LookBack,
): Promise<Arrivals> {
  const arrivals: Arrivals = { groups: new Map(), events: new Map() };
  const previousRun = previousRunOf(header);
  const count = (match: Match, previous: Version | undefined): void => {
    // So does a resync, of an old Event that the log never had.
    if (match.record.origin === 'resync' && !previous && !isNew(match.record, previousRun)) return;
    const [, lastSeen, collectedAt] = lastVersionOf(match.record);
    for (const route of match.routes) {
      const hit = hitOf(match.record, previous, { within: route.within, previousRun });
      if (hit && collectedAt - lastSeen <= horizonOf(route)) add(arrivals, route, match, { hit, collectedAt });
    }
  };

  const forgotten: Match[] = [];
  for await (const block of records) {
    for (const { record, escapedRaw } of block) {
      const routes = all.filter((route) => route.matches(record));
      if (routes.length === 0) continue;
      const key = eventKey(record);
      const last = arrivals.events.get(key) ?? known.get(key);
      const current = lastVersionOf(record);
      // A resync after a restore can show a version that was overtaken.
      const isOvertaken = last !== undefined && current[0] < last[0] && current[1] <= last[1];
      arrivals.events.set(key, isOvertaken ? [last[0], last[1], current[2]] : current);
      // A first sync shows what was there. It only tells where the counts stand.
      if (record.origin === 'initial') continue;

      const match = { record, routes, isSeries: escapedRaw.includes('\\"series\\":{') };
      const goesOn = !isNew(record, previousRun) && (record.count > 1 || record.first_seen !== record.last_seen);
      if (past && goesOn && !last) forgotten.push(match);
      else count(match, last && { count: last[0], time: last[1] });
    }
  }
  if (!past || forgotten.length === 0) return arrivals;

  const wanted = new Versions();
  for (const { record } of forgotten) wanted.add(eventVersionOf(record));
  const events = wanted.latest();
  const { found } = await past.find(events, place.day, place.batch);
  for (const [row, match] of forgotten.entries()) count(match, found.at(events.find(wanted.at(row)) as number));
  return arrivals;
}

function add(
  { groups }: Arrivals,
  route: AlertRoute,
  { record, isSeries }: Match,
  { hit, collectedAt }: { hit: Hit; collectedAt: number },
): void {
  const values: Record<string, string> = {};
  for (const [field, read] of route.groupBy) {
    const value = read(record);
    if (value) values[field] = cut(value, MAX_VALUE);
  }
  const key = groupKey(route.name, values);
  const arrival = groups.get(key) ?? {
    route,
    values,
    hits: [],
    latest: {},
    lastSeen: 0,
    collectedAt,
    hasSeries: false,
  };
  groups.set(key, arrival);
  arrival.hits.push(hit);
  arrival.hasSeries ||= isSeries;
  const [, lastSeen] = hit;
  const latest = latestOf(record);
  arrival.latest = lastSeen >= arrival.lastSeen ? newer(arrival.latest, latest) : newer(latest, arrival.latest);
  arrival.lastSeen = Math.max(arrival.lastSeen, lastSeen);
}

function latestOf({ message, kind, name, owner_kind, owner_name, exit_reason, exit_code }: RecordColumns): Latest {
  return {
    message: message && cut(message, MAX_MESSAGE),
    object: kind && name && cut(`${kind}/${name}`, MAX_VALUE),
    owner: owner_kind && owner_name && cut(`${owner_kind}/${owner_name}`, MAX_VALUE),
    exitReason: exit_reason && cut(exit_reason, MAX_VALUE),
    exitCode: exit_code,
  };
}

/** An exit is not found for every record of a crash loop, so the last that was found stays. */
export function newer(old: Latest, latest: Latest): Latest {
  const { exitReason, exitCode } = latest.exitReason === undefined && latest.exitCode === undefined ? old : latest;
  return { ...latest, exitReason, exitCode };
}
