// The real collector and forwarder on crash loops and bad records, to see that each message arrives.
import { MINUTE, SECOND } from '../../lambda/time.js';
import { Forwarding, routesOf } from '../support/fakes/forward.js';
import { Dice } from './dice.js';
import { Runs } from './runs.js';

const MINUTES = 100;
const ROUTES = [
  {
    name: 'loops',
    include: [{ reason: 'BackOff' }],
    alert: { atLeast: 4, repeat: '20m', resolveAfter: '8m' },
    to: ['slack', 'webhook'],
  },
  { name: 'warnings', include: [{ type: 'Warning' }], to: ['otlp', 'webhook'] },
];

/** `outage` is the longest that a destination or the forwarder is away. `broken` replaces a part, to show that it is missed. */
export async function simulate(seed, { outage = 5 * MINUTE, faults = true, broken = {} } = {}) {
  const dice = new Dice(seed);
  const world = new Forwarding({ routes: routesOf(...ROUTES), now: Date.parse('2026-03-04T23:10:00Z') });
  await world.minute();
  Object.assign(world.state, broken);
  const runs = new Runs(world, dice, { outage, hasFaults: faults });
  const loops = new Map();
  // Longer than `resolveAfter`. The loops go on after it, in the same Pods.
  const silenceFrom = dice.between(20, MINUTES - 30);
  for (let minute = 0; minute < MINUTES + 65; minute++) {
    runs.isCalm = minute >= MINUTES;
    const isSilent = runs.isCalm || (minute >= silenceFrom && minute < silenceFrom + 12);
    const start = world.now;
    const events = isSilent ? [] : eventsOf(world, dice, loops, minute);
    // A bad record at the very end would wait for a good one.
    if (minute === MINUTES + 5) events.push(world.happen('last', 1, { reason: 'Failed' }, start));
    await world.collectAt(events, () => start);
    await runs.during(start + MINUTE);
  }
  return runs;
}

/** Crash loops that come and go, each time in a new Pod, with other Events between them and idle minutes too. */
function eventsOf(world, dice, loops, minute) {
  const events = [];
  const happen = (pod, times, fields = {}) =>
    events.push(world.happen(pod, times, fields, world.now - dice.between(0, 50) * SECOND));
  const isStorm = dice.chance(0.02);
  for (const workload of ['web', 'db', 'cart', 'pay', 'mail']) {
    if (!loops.has(workload) && (isStorm || dice.chance(0.03))) loops.set(workload, `${workload}-${minute}`);
    else if (dice.chance(0.08)) loops.delete(workload);
    if (loops.has(workload) && (isStorm || dice.chance(0.8)))
      happen(loops.get(workload), isStorm ? 5 : dice.between(1, 3));
  }
  if (dice.chance(0.3)) happen(`pulled${minute}`, 1, { type: 'Normal', reason: 'Pulled' });
  if (dice.chance(0.04)) happen(`poison${minute}`, 1, { reason: 'Failed' });
  if (dice.chance(0.05)) {
    for (let index = 0; index < 12; index++)
      happen(`long${minute}x${index}`, 1, { reason: 'Failed', message: 'x '.repeat(4000) });
  }
  return events;
}
