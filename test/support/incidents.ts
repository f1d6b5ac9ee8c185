// Events for a summary to find its way through. Times are in minutes from `START`, when the range begins.

import { DAY, dayOf, formatTime, HOUR, MINUTE } from '../../lambda/time.js';
import { anEvent } from './events.js';
import { Feed } from './feed.js';

export const START = Date.parse(dayOf(Date.now() - DAY)) + 10 * HOUR;
export const WEEK = 7 * 24 * 60;

export const minute = (minutes) => formatTime(START + minutes * MINUTE);
export const TWO_HOURS = { since: new Date(minute(0)), until: new Date(minute(120)) };

let made = 0;

/** An Event about `Kind/name` that happened `count` times, from `first` to `last`. */
export function happened(object, reason, last, { first = last, count = 1, node = 'node-a', id, ...fields } = {}) {
  const [kind, name] = object.split('/');
  const event = anEvent(id ?? `${name}.${++made}`, {
    involvedObject: { kind, name, namespace: kind.startsWith('Node') ? undefined : 'shop', uid: `uid-${name}` },
    source: kind === 'Pod' && node ? { component: 'kubelet', host: node } : { component: 'controller' },
    ...{ reason, count, message: `${reason} of ${name}`, firstTimestamp: minute(first), lastTimestamp: minute(last) },
    ...fields,
  });
  return { ...event, metadata: { ...event.metadata, uid: event.metadata.name, resourceVersion: String(++made) } };
}

export const told = (object, reason, last, fields = {}) =>
  happened(object, reason, last, { type: 'Normal', ...fields });

/** One Event every `step` minutes, from `first` up to `last`. */
export function every(step, [first, last], object, reason, fields = {}) {
  return Array.from({ length: Math.ceil((last - first) / step) }, (_, index) =>
    happened(object, reason, first + index * step, fields),
  );
}

export const podOf = (workload, suffix = 'x2k8q') => `Pod/${workload}-64c966cf88-${suffix}`;

/** A probe that fails twice an hour, all week and through the range. */
export const noise = (from = -WEEK) => every(30, [from + 5, 120], podOf('search'), 'Unhealthy');

/** After a rollout `web` crashes. After trouble on its node `cart` fails its probe, as it otherwise does once a day. */
export const incident = () => [
  ...noise(),
  told('Deployment/web', 'ScalingReplicaSet', 28, { message: 'Scaled up replica set web-64c966cf88 from 0 to 1' }),
  happened(podOf('web'), 'BackOff', 70, { first: 30, count: 41 }),
  ...every(24 * 60, [-WEEK + 10, 11], podOf('cart'), 'Unhealthy', { node: 'node-b' }),
  told('Node/node-b', 'NodeHasInsufficientMemory', 88),
  ...every(1, [90, 110], podOf('cart'), 'Unhealthy', { node: 'node-b' }),
];

/**
 * Has the real collector see three Events whose counts rise by 23 at minute 30. `dormant` had lain still for three days.
 * `starved` was held back for two hours while its Pod's other Event was written, and `series` is written twice an hour.
 */
export async function collectRises(archive, cluster) {
  const feed = new Feed({ archive, cluster });
  const run = (time, events) => feed.collectAt(events, () => Date.parse(minute(time)), { eventTtl: 30 * DAY });
  const version = (name, last, count, fields = {}) =>
    happened(podOf(name), 'Unhealthy', last, { id: name, first: -4400, count, ...fields });
  await run(-WEEK - 1, []);
  await run(-4399, [version('dormant', -4400, 1)]);
  await run(-89, [version('starved', -90, 2)]);
  for (let time = -85; time < 30; time += 5) {
    const series = time === 0 ? [version('series', 0, 2, { action: 'Probing' })] : [];
    await run(time, [
      happened(podOf('starved'), 'BackOff', time, { id: 'other', first: -85, count: time + 86 }),
      ...series,
    ]);
  }
  await run(29, [told('Deployment/dormant', 'ScalingReplicaSet', 28)]);
  await run(31, [
    version('dormant', 30, 24),
    version('starved', 30, 25),
    version('series', 30, 25, { action: 'Probing' }),
  ]);
}
