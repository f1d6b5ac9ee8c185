// What one batch brings to the alerts. It is gathered apart, so that a batch that cannot be read changes nothing.

import type { BatchStep } from '../../log/reader.js';
import type { RecordLine } from '../../log/record-lines.js';
import type { RecordColumns } from '../../model/record.js';
import { cut } from '../../text.js';
import { MINUTE } from '../../time.js';
import type { Latest } from '../destination.js';
import type { AlertRoute } from '../routes/compile.js';
import {
  eventKey,
  type Hit,
  hitOf,
  type LastVersion,
  type LastWrite,
  lastVersionOf,
  lastWriteOf,
  objectKey,
} from './occurrences.js';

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

/** The Events that a route matches, and the objects that they are about. */
export interface Seen {
  events: Map<string, LastVersion>;
  objects: Map<string, LastWrite>;
}

interface Arrivals extends Seen {
  groups: Map<string, Arrival>;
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

export async function gather(
  routes: readonly AlertRoute[],
  { header, records }: BatchStep,
  known: Seen,
): Promise<Arrivals> {
  const arrivals: Arrivals = { groups: new Map(), events: new Map(), objects: new Map() };
  const quietUntil = header.quietUntil === undefined ? undefined : Date.parse(header.quietUntil);
  for await (const block of records) {
    for (const line of block) {
      const { record } = line;
      const matching = routes.filter((route) => route.matches(record));
      const object = objectKey(record);
      const written = arrivals.objects.get(object) ?? known.objects.get(object);
      if (matching.length === 0 && !written) continue;
      const write = lastWriteOf(record, written, quietUntil);
      arrivals.objects.set(object, write);
      if (matching.length === 0) continue;

      const key = eventKey(record);
      const previous = arrivals.events.get(key) ?? known.events.get(key);
      const current = lastVersionOf(record);
      arrivals.events.set(key, current);
      // A first sync or a resync shows what was there. It only tells where the counts stand.
      if (record.origin !== 'list' && record.origin !== 'watch') continue;

      const [, lastSeen, collectedAt] = current;
      const [silentUntil] = write;
      for (const route of matching) {
        const hit = hitOf(record, current, previous, { within: route.within, quietUntil, silentUntil });
        if (hit && collectedAt - lastSeen <= horizonOf(route)) add(arrivals, route, line, { hit, collectedAt });
      }
    }
  }
  return arrivals;
}

function add(
  { groups }: Arrivals,
  route: AlertRoute,
  { record, escapedRaw }: RecordLine,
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
  arrival.hasSeries ||= escapedRaw.includes('\\"series\\":{');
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
