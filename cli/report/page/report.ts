// The report's data: how the page names what is in it, and the time that it covers.

import { DAY, dayOf, formatUtc, HOUR, MINUTE, normalizeTime, SECOND } from '../../../lambda/time.js';
import type { Span } from '../../../query/plan/spans.js';
import { decodeVersions, type ReportData, type Version, type Workload } from '../data.js';
import { find } from './dom.js';

export const report: ReportData = JSON.parse(find('#data').textContent ?? '');
export const allVersions: Version[] = decodeVersions(report);
export const hasManyClusters = report.clusters.length > 1;

const newestVersions = new Map(allVersions.map((it) => [it.event, it]));

/** The last version of its Event in the whole report. */
export const newestOf = ({ event }: Version): Version => newestVersions.get(event) as Version;

export const isWarning = ({ type }: Version): boolean => type.toLowerCase() === 'warning';

/** Gives a name its cluster and namespace, as far as the report needs them. */
function qualified({ cluster, namespace }: Workload, name: string): string {
  return `${hasManyClusters ? `${cluster}: ` : ''}${namespace ? `${namespace}/` : ''}${name}`;
}

export const workloadName = (it: Workload): string => qualified(it, it.workload || '(no workload)');

export const nodeName = ({ cluster, node }: Pick<Version, 'cluster' | 'node'>): string =>
  qualified({ cluster }, node || '(no node)');

export const objectName = (it: Workload & Pick<Version, 'kind' | 'name'>): string =>
  `${it.kind} ${qualified(it, it.name)}`;

/** The first and the last second to show. An end that is not set is the report's. */
export interface Zoom {
  from?: number;
  to?: number;
}

export const wholeSecond = (time: number): number => Math.floor(time / SECOND) * SECOND;

/**
 * What `formatUtc` prints, or RFC 3339. The seconds may be left out, and so may the time, or with `day` the date. It
 * then names a whole minute or day, which the report's own end may cut short.
 */
export function parseClock(text: string, side: keyof Zoom, day?: string): number | undefined {
  const match = /^(\d{4}-\d\d-\d\d)?[T ]*(?:(\d\d?:\d\d)(:\d\d)?(?:\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/i.exec(text.trim());
  if (!match?.[0]) return undefined;
  const [, date = day, minute, second, zone = 'Z'] = match;
  const time = normalizeTime(`${date}T${(minute ?? '0:00').padStart(5, '0')}${second ?? ':00'}${zone}`);
  if (time === undefined) return undefined;
  const from = Date.parse(time);
  const to = second ? from : from + (minute ? MINUTE : DAY) - SECOND;
  return from <= EXTENT[side] && EXTENT[side] <= to ? EXTENT[side] : { from, to }[side];
}

/**
 * The time that the charts show before any zoom. An end that was not given follows the records, less any time such as
 * 1970 that would squeeze the rest into one bar. It takes in the changes and gaps close to them, which may be why they
 * begin or end. It runs on to the making of the report, unless nothing bounds it and its records are from long before.
 */
function findExtent(): Required<Zoom> {
  const { since, until, gaps, changes, createdAt } = report;
  const median = allVersions[allVersions.length >> 1]?.time ?? until ?? since ?? gaps[0]?.start ?? createdAt;
  const isNear = (time: number): boolean => Math.abs(time - median) < 1000 * DAY;
  let [oldest, newest] = [median, median];
  for (const { time, span } of allVersions) {
    if (!isNear(time)) continue;
    oldest = Math.min(oldest, isNear(time - span) ? time - span : time);
    newest = Math.max(newest, time);
  }
  const closeBy = [...gaps, ...changes.map(({ time }) => ({ start: time, end: time }))].filter(
    ({ start, end }) => end >= oldest - HOUR && start <= newest + HOUR,
  );
  const first = since ?? closeBy.reduce((time, { start }) => Math.min(time, start), Math.min(oldest, until ?? oldest));
  const latest = closeBy.reduce((time, { end }) => Math.max(time, end), Math.max(newest, first));
  const runsOn = since !== undefined || createdAt - latest <= Math.max(HOUR, latest - first);
  const last = until ?? (runsOn ? Math.max(latest, createdAt) : latest);
  return { from: wholeSecond(first), to: wholeSecond(last) };
}

export const EXTENT: Required<Zoom> = findExtent();

/** As `parseClock`. A time alone takes the nearest day on which the report has it, and for To, the one after From. */
export function parseTyped(text: string, side: keyof Zoom, zoom: Zoom): number | undefined {
  const near = zoom.from ?? zoom[side] ?? EXTENT[side];
  const earliest = side === 'to' ? (zoom.from ?? EXTENT.from) : EXTENT.from;
  const times = [0, DAY, -DAY].flatMap((shift) => parseClock(text, side, dayOf(near + shift)) ?? []);
  return times.find((it) => it >= earliest && it <= EXTENT.to) ?? times[0];
}

/** The time whose occurrences count. It is endless on a side that neither the zoom nor the report bounds. */
export function countedSpan({ from = -Infinity, to = Infinity }: Zoom): Span {
  const { since = -Infinity, until = Infinity } = report;
  return { start: Math.max(from, since), end: Math.min(to + SECOND, until + 1) };
}

/** Why this zoom cannot be shown, and which end is at fault. */
export function faultOf(zoom: Zoom): { side: keyof Zoom; message: string } | undefined {
  const { from = EXTENT.from, to = EXTENT.to } = zoom;
  if (report.since !== undefined && from < EXTENT.from) {
    return { side: 'from', message: `The report holds nothing before ${formatUtc(EXTENT.from)}.` };
  }
  if (report.until !== undefined && to > EXTENT.to) {
    return { side: 'to', message: `The report holds nothing after ${formatUtc(EXTENT.to)}.` };
  }
  if (from > to) return { side: zoom.to === undefined ? 'from' : 'to', message: 'From must not be later than To.' };
  return undefined;
}
