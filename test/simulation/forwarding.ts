// The real collector and forwarder in virtual time, with faults between any two of the forwarder's steps.
import { alertData } from '../../lambda/forward/destination.js';
import { forward } from '../../lambda/forward/run.js';
import { MINUTE, SECOND } from '../../lambda/time.js';
import { Forwarding, routesOf } from '../support/fakes/forward.js';
import { Dice } from './dice.js';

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

/** A bad record and a broken destination get the same answer. */
const REFUSED = { kind: 'refused', why: 'it answered 422.' };

/** Tasks run one at a time, each from one `sleep` to the next, and a run's destinations are tasks of their own. */
class Timeline {
  sleepers = [];

  constructor(world) {
    this.world = world;
  }

  sleep(ms) {
    const at = this.world.now + ms;
    return new Promise((wake) =>
      this.sleepers.splice(this.sleepers.findLastIndex((it) => it.at <= at) + 1, 0, { at, wake }),
    );
  }

  /** Between two sleeps a task only computes, so one turn of the event loop brings every task to its next. */
  async runUntil(time) {
    for (await new Promise(setImmediate); this.sleepers[0]?.at <= time; await new Promise(setImmediate)) {
      const { at, wake } = this.sleepers.shift();
      this.world.now = at;
      wake();
    }
    this.world.now = time;
  }
}

/** `outage` is the longest that a destination or the forwarder is away. `broken` replaces a part, to show that it is missed. */
export async function simulate(seed, { outage = 5 * MINUTE, faults = true, broken = {} } = {}) {
  const dice = new Dice(seed);
  const world = new Forwarding({ routes: routesOf(...ROUTES), now: Date.parse('2026-03-04T23:10:00Z') });
  await world.minute();
  Object.assign(world.state, broken);
  const timeline = new Timeline(world);
  const seen = { tries: [], arrived: [], refusedInSpell: [], faults: {} };
  let isCalm = false;
  const strikes = (fault, probability) => {
    const isStruck = !isCalm && (faults || fault === 'overlap') && dice.chance(probability);
    if (isStruck) seen.faults[fault] = (seen.faults[fault] ?? 0) + 1;
    return isStruck;
  };
  const awayUntil = {};
  const isAway = (name) => {
    const isRested = world.now > Math.max(0, ...Object.values(awayUntil)) + 5 * MINUTE;
    if (isRested && strikes('outage', 0.03)) awayUntil[name] = world.now + dice.between(MINUTE, outage);
    return !isCalm && world.now < (awayUntil[name] ?? 0);
  };

  // A spell may begin and end between any two messages.
  const refusesUntil = {};
  const isRefusing = (name) => {
    const isRested = world.now > Math.max(0, ...Object.values(awayUntil)) + 5 * MINUTE;
    if (isRested && strikes('spell of refusals', 0.03)) {
      refusesUntil[name] = world.now + dice.pick([dice.between(0, 3 * SECOND), dice.between(MINUTE, outage)]);
      awayUntil.anyRefusing = refusesUntil[name];
    }
    return !isCalm && world.now < (refusesUntil[name] ?? 0);
  };

  function startRun(runId) {
    let isKilled = false;
    const pause = async () => {
      isKilled ||= strikes('kill', 0.002);
      await timeline.sleep(strikes('stall', 0.002) ? 50 * SECOND : dice.between(1, 400));
      if (isKilled) await new Promise(() => {});
    };
    const flaky = (port) =>
      new Proxy(port, {
        get(target, name) {
          if (typeof target[name] !== 'function' || name === 'describe') return target[name];
          return async (...args) => {
            await pause();
            if (strikes('storage error', 0.003)) throw new Error('throttled');
            const result = await target[name](...args);
            await pause();
            if (name === 'write' && strikes('lost storage reply', 0.01)) throw new Error('reset');
            return result;
          };
        },
      });
    const open = async ({ name }) => ({
      close() {},
      async send(message) {
        const note = { to: name, id: message.id, items: itemsOf(message) };
        if (isKilled) await pause();
        seen.tries.push(note);
        let outcome = { kind: 'sent' };
        if (isAway(name)) outcome = { kind: 'failed', why: 'down' };
        else if (isRefusing(name)) {
          outcome = REFUSED;
          seen.refusedInSpell.push(note);
        } else if (message.records?.some(({ record }) => record.name.startsWith('poison'))) {
          outcome = REFUSED;
        } else if (strikes('refusal', 0.05))
          outcome = { kind: 'failed', why: 'busy', retryAfterMs: dice.pick([0, 70_000]) };
        else seen.arrived.push(note);
        await pause();
        return outcome.kind === 'sent' && strikes('lost reply', 0.05)
          ? { kind: 'failed', why: 'reset', mayHaveArrived: true }
          : outcome;
      },
    });
    const endsAt = world.now + (strikes('deadline', 0.1) ? 3 * SECOND : MINUTE);
    const request = {
      runId,
      routes: world.routes,
      clusters: ['prod'],
      timeLeft: () => Math.max(0, endsAt - world.now),
    };
    const ports = {
      archive: flaky(world.archive),
      checkpoints: flaky(world.checkpoints),
      state: flaky(world.state),
      open,
    };
    forward(request, ports, () => world.now);
  }

  const loops = new Map();
  // Longer than `resolveAfter`. The loops go on after it, in the same Pods.
  const silenceFrom = dice.between(20, MINUTES - 30);
  for (let minute = 0; minute < MINUTES + 25; minute++) {
    isCalm = minute >= MINUTES;
    const isSilent = isCalm || (minute >= silenceFrom && minute < silenceFrom + 12);
    const start = world.now;
    const events = isSilent ? [] : eventsOf(world, dice, loops, minute);
    // A bad record at the very end would wait for a good one.
    if (minute === MINUTES + 5) events.push(world.happen('last', 1, { reason: 'Failed' }, start));
    await world.collectAt(events, () => start);
    if (!isAway('forwarder')) startRun(`run-${minute}`);
    await timeline.runUntil(start + dice.between(0, 3 * SECOND));
    if (strikes('overlap', 0.3)) startRun(`rival-${minute}`);
    await timeline.runUntil(start + MINUTE);
  }
  return { world, ...seen };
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

function itemsOf({ alerts = [], records = [] }) {
  return [...alerts.map(alertData), ...records.map(({ record }) => record.resource_version)];
}
