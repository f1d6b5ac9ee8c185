// Random histories of a cluster in which the time of every occurrence is known. It shares no code with the fold.
import fc from 'fast-check';
import { importEvents } from './answers.js';
import { anEvent } from './events.js';
import { Feed } from './feed.js';

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const iso = (ms) => new Date(ms).toISOString();

export const WORKLOADS = ['api', 'db', 'web'];

/** No history is longer, so every Event's previous version is within the month that is searched. */
export const HISTORY_DAYS = 26;

const happening = fc.record({
  workload: fc.constantFrom(...WORKLOADS),
  times: fc.constantFrom(0, 1, 1, 2, 17, 40),
  reusesName: fc.constantFrom(false, false, false, false, true),
});

const step = fc.record({
  wait: fc.constantFrom(MINUTE, MINUTE, 7 * MINUTE, 5 * HOUR, DAY, 2 * DAY, 6 * DAY, 'midnight'),
  /** For how long before this run the collector was down. */
  outage: fc.constantFrom(0, 0, 0, 25 * MINUTE, 5 * HOUR),
  isResync: fc.constantFrom(false, false, false, false, true),
  isImported: fc.boolean(),
  happenings: fc.uniqueArray(happening, { selector: (it) => it.workload }),
});

export const anyHistory = fc.record({
  /** Before the collector's first run, a day apart. Only an import has their versions. */
  before: fc.array(step, { maxLength: 3 }),
  steps: fc.array(step, { minLength: 4, maxLength: 10 }),
});

/**
 * Has the real collector archive it. `runs` are the times of its runs. Each of `rises` has the true `times` of its
 * occurrences, which nobody saw `from` one run `to` the next. `importLate` adds earlier versions, and copies.
 */
export async function liveHistory({ before, steps }, { start, ...parts }) {
  const feed = new Feed(parts);
  const live = new Map();
  const [runs, rises, imports] = [[], [], []];
  const run = (events, time) => {
    runs.push(time);
    return feed.collectAt(events, () => time, { eventTtl: 99 * DAY });
  };

  /** Gives the new versions. Times bunch at the end, so that an even spread is not the truth. */
  const happen = (happenings, from, to) =>
    happenings.flatMap(({ workload, times: count, reusesName }) => {
      const times = Array.from({ length: count }, (_, index) => to - (count - index) * SECOND);
      if (count > 1) times[0] = from + SECOND;
      const old = reusesName && count > 0 ? undefined : live.get(workload);
      if (!old && count === 0) return [];
      const event = anEvent(`${workload}.1`, {
        involvedObject: { kind: 'Pod', namespace: 'shop', name: `${workload}-0`, apiVersion: 'v1' },
        count: (old?.count ?? 0) + count,
        firstTimestamp: old?.firstTimestamp ?? iso(times[0]),
        lastTimestamp: count > 0 ? iso(times.at(-1)) : old.lastTimestamp,
      });
      live.set(workload, event);
      rises.push({ workload, times, from, to });
      return event;
    });

  let now = start + 10 * HOUR;
  for (const { happenings } of before) {
    imports.push(...happen(happenings, now - HOUR, now));
    now += DAY;
  }
  await run([...live.values()], now);
  for (const { wait, outage, isResync, isImported, happenings } of steps) {
    const wanted = wait === 'midnight' ? DAY - (now % DAY) + (now % DAY > DAY - MINUTE ? DAY : 0) + 20 * SECOND : wait;
    const next = now + (now + wanted < start + (HISTORY_DAYS - 1) * DAY ? wanted : MINUTE);
    const lastLook = Math.max(now, next - MINUTE - outage);
    if (lastLook > now) await run([], lastLook);
    const versions = happen(happenings, lastLook, next);
    if (isResync) feed.uid += '+';
    await run(isResync ? [...live.values()] : versions, next);
    // A copy that is filed a day before the collector's own takes its rise, and an import does not know the runs.
    const isSameDay = ({ lastTimestamp }) => lastTimestamp.slice(0, 10) === iso(next).slice(0, 10);
    if (isImported) imports.push(...versions.filter(isSameDay));
    now = next;
  }
  const importLate = () => importEvents(feed.archive, feed.cluster, imports);
  return { feed, runs, rises, importLate };
}

/** By workload, less those with none. */
export function tally(rows) {
  const totals = {};
  for (const [workload, count] of rows) if (count > 0) totals[workload] = (totals[workload] ?? 0) + count;
  return totals;
}

export const trueCounts = (rises, since = 0, until = Number.POSITIVE_INFINITY) =>
  tally(rises.map(({ workload, times }) => [workload, times.filter((it) => it >= since && it <= until).length]));

/** What can be known of a range that cuts rises. */
export function boundsOf(rises, since, until) {
  const counts = (isIn) => tally(rises.filter(isIn).map(({ workload, times }) => [workload, times.length]));
  return {
    least: counts(({ from, to }) => from >= since && to <= until),
    most: counts(({ from, to }) => to >= since && from <= until),
  };
}
