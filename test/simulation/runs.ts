// The real forwarder in virtual time, with faults between any two of its steps.
import { alertData } from '../../lambda/forward/destination.js';
import { forward } from '../../lambda/forward/run.js';
import { MINUTE, SECOND } from '../../lambda/time.js';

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

/** `outage` is the longest that anything is away. With no `hasFaults`, runs only overlap. */
export class Runs {
  tries = [];
  arrived = [];
  refusedInSpell = [];
  faults = {};
  isCalm = false;
  #awayUntil = {};
  #refusesUntil = {};
  #started = 0;

  constructor(world, dice, { outage, hasFaults = true, hasSpells = true }) {
    Object.assign(this, { world, dice, outage, hasFaults, hasSpells, timeline: new Timeline(world) });
  }

  strikes(fault, probability) {
    const isStruck = !this.isCalm && (this.hasFaults || fault === 'overlap') && this.dice.chance(probability);
    if (isStruck) this.faults[fault] = (this.faults[fault] ?? 0) + 1;
    return isStruck;
  }

  get #isRested() {
    return this.world.now > Math.max(0, ...Object.values(this.#awayUntil)) + 5 * MINUTE;
  }

  isAway(name) {
    const { now } = this.world;
    if (this.#isRested && this.strikes('outage', 0.03))
      this.#awayUntil[name] = now + this.dice.between(MINUTE, this.outage);
    return !this.isCalm && now < (this.#awayUntil[name] ?? 0);
  }

  /** A spell may begin and end between any two messages. */
  isRefusing(name) {
    const { dice, world } = this;
    if (this.hasSpells && this.#isRested && this.strikes('spell of refusals', 0.03)) {
      this.#refusesUntil[name] =
        world.now + dice.pick([dice.between(0, 3 * SECOND), dice.between(MINUTE, this.outage)]);
      this.#awayUntil.anyRefusing = this.#refusesUntil[name];
    }
    return !this.isCalm && world.now < (this.#refusesUntil[name] ?? 0);
  }

  /** The scheduled run, perhaps a rival, and all that goes on until `end`. */
  async during(end) {
    if (!this.isAway('forwarder')) this.start(`run-${++this.#started}`);
    await this.timeline.runUntil(this.world.now + this.dice.between(0, 3 * SECOND));
    if (this.strikes('overlap', 0.3)) this.start(`rival-${++this.#started}`);
    await this.timeline.runUntil(end);
  }

  start(runId) {
    const { world, dice, timeline } = this;
    let isKilled = false;
    const pause = async () => {
      isKilled ||= this.strikes('kill', 0.002);
      await timeline.sleep(this.strikes('stall', 0.002) ? 50 * SECOND : dice.between(1, 400));
      if (isKilled) await new Promise(() => {});
    };
    const flaky = (port) =>
      new Proxy(port, {
        get: (target, name) => {
          if (typeof target[name] !== 'function' || name === 'describe') return target[name];
          return async (...args) => {
            await pause();
            if (this.strikes('storage error', 0.003)) throw new Error('throttled');
            const result = await target[name](...args);
            await pause();
            if (name === 'write' && this.strikes('lost storage reply', 0.01)) throw new Error('reset');
            return result;
          };
        },
      });
    const open = async ({ name }) => ({
      close() {},
      send: async (message) => {
        const note = { to: name, id: message.id, at: world.now, items: itemsOf(message) };
        if (isKilled) await pause();
        this.tries.push(note);
        let outcome = { kind: 'sent' };
        if (this.isAway(name)) outcome = { kind: 'failed', why: 'down' };
        else if (this.isRefusing(name)) {
          outcome = REFUSED;
          this.refusedInSpell.push(note);
        } else if (message.records?.some(({ record }) => record.name.startsWith('poison'))) {
          outcome = REFUSED;
        } else if (this.strikes('refusal', 0.05))
          outcome = { kind: 'failed', why: 'busy', retryAfterMs: dice.pick([0, 70_000]) };
        else this.arrived.push(note);
        await pause();
        return outcome.kind === 'sent' && this.strikes('lost reply', 0.05)
          ? { kind: 'failed', why: 'reset', mayHaveArrived: true }
          : outcome;
      },
    });
    const endsAt = world.now + (this.strikes('deadline', 0.1) ? 3 * SECOND : MINUTE);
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
      memory: flaky(world.memory),
      open,
    };
    forward(request, ports, () => world.now);
  }
}

function itemsOf({ alerts = [], records = [] }) {
  return [...alerts.map(alertData), ...records.map(({ record }) => record.resource_version)];
}
