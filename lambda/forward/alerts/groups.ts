// The life of a group: it gathers occurrences, fires, reminds and resolves.

import { SERIES_SILENCE } from '../../model/fold.js';
import { formatTime } from '../../time.js';
import { type Alert, hashOf, type Latest, type Severity } from '../destination.js';
import { type Arrival, horizonOf, newer } from './arrivals.js';
import { type Hit, partSince, total } from './occurrences.js';

/** Times are in milliseconds. */
export interface Group {
  route: string;
  /** The route's `hash` at the group's last occurrence. */
  routeHash: string;
  severity: Severity;
  values: Record<string, string>;
  latest: Latest;
  lastSeen: number;
  /** When it is over, if nothing more comes and the archive covers the time until then. */
  endsAt: number;
  /** How long it must be quiet. */
  quietMs: number;
  state: { kind: 'pending'; hits: Hit[] } | { kind: 'firing'; firstSeen: number; occurrences: number; toldAt: number };
}

/** The group with an arrival counted in, and whether people should hear of it now. */
export function advance(old: Group | undefined, arrival: Arrival): { group: Group; news?: 'fired' | 'reminder' } {
  const { route, values, collectedAt } = arrival;
  const isOlder = old !== undefined && arrival.lastSeen < old.lastSeen;
  const quietMs = Math.max(route.resolveAfter, arrival.hasSeries ? SERIES_SILENCE : 0);
  const state =
    old?.state.kind === 'firing' ? { ...old.state } : count([...(old?.state.hits ?? []), ...arrival.hits], arrival);
  const lasts = state.kind === 'firing' ? quietMs : route.within + horizonOf(route);
  const group: Group = {
    route: route.name,
    routeHash: route.hash,
    values,
    quietMs,
    state,
    // Alertmanager would take another severity for another alert, and never hear the end of this one.
    severity: old?.state.kind === 'firing' ? old.severity : route.severity,
    latest: isOlder ? newer(arrival.latest, old.latest) : newer(old?.latest ?? {}, arrival.latest),
    lastSeen: isOlder ? old.lastSeen : arrival.lastSeen,
    endsAt: Math.max(collectedAt + lasts, old?.state.kind === state.kind ? old.endsAt : 0),
  };
  if (state.kind === 'pending') return { group };
  if (old?.state.kind !== 'firing') return { group, news: 'fired' };

  state.occurrences += total(arrival.hits);
  if (collectedAt - state.toldAt < route.repeat) return { group };
  state.toldAt = collectedAt;
  return { group, news: 'reminder' };
}

/** Slides the window over the hits, up to the first place where it holds enough. */
function count(hits: Hit[], { route, collectedAt }: Arrival): Group['state'] {
  hits.sort(([, a], [, b]) => a - b);
  let window: Hit[] = [];
  for (const [index, hit] of hits.entries()) {
    window = [...window, hit].flatMap((it) => partSince(it, hit[1] - route.within));
    if (total(window) < route.atLeast) continue;
    const counted = [...window, ...hits.slice(index + 1)];
    const firstSeen = window.reduce((first, [from]) => Math.min(first, from), hit[1]);
    return { kind: 'firing', firstSeen, occurrences: total(counted), toldAt: collectedAt };
  }
  return { kind: 'pending', hits: window };
}

/** What to say of a group that has fired. */
export function alertOf(cluster: string, group: Group, status: Alert['status'], at: number): Alert {
  const { route, severity, values, latest, lastSeen, state } = group;
  const { firstSeen, occurrences } = state.kind === 'firing' ? state : { firstSeen: lastSeen, occurrences: 0 };
  return {
    key: hashOf([cluster, route, values]),
    status,
    route,
    severity,
    cluster,
    group: values,
    occurrences,
    latest,
    firstSeen: formatTime(firstSeen),
    lastSeen: formatTime(lastSeen),
    at: formatTime(at),
  };
}
