import assert from 'node:assert/strict';
import { collect } from '../../lambda/collect/run.js';
import { Telemetry } from '../../lambda/collect/telemetry.js';
import { MAX_CLOCK_SKEW } from '../../lambda/log/checkpoint.js';
import { DAY, dayOf, formatTime, MINUTE, SECOND } from '../../lambda/time.js';
import { MemoryArchive, MemoryCheckpoints } from '../support/fakes/storage.js';
import { aRequest } from '../support/world.js';
import { LivingCluster } from './cluster.js';
import { Dice } from './dice.js';
import { Oracle } from './oracle.js';
import { faultyPorts } from './ports.js';
import { Scheduler } from './scheduler.js';

const MINUTES = 120;
const MAX_FUNCTION_SKEW = 30 * SECOND;

/** Each fault's usual chance: at a call, at a line of a watch, or in a minute. */
export const FAULTS = {
  crash: 0.02,
  'long pause': 0.01,
  throttling: 0.03,
  'lost reply': 0.1,
  'silent watch': 0.05,
  'late watch': 0.1,
  'spell of bad watches': 0.01,
  'short deadline': 0.1,
  'small batch': 0.25,
  'skewed clock': 0.05,
  'run of the CLI': 0.05,
  'churn of other resources': 0.1,
  'stalled watch': 0.05,
  'failing watch': 0.03,
  overlap: 0.3,
  'change of mode': 0.05,
  outage: 0.01,
  'early compaction': 0.02,
  'burst of revisions': 0.003,
  'deleted checkpoint': 0.03,
  'rolled-back checkpoint': 0.03,
  'etcd restore': 0.01,
  'replaced cluster': 0.005,
};

/** What a healthy system does too. These may never cause a gap. */
const HARMLESS = ['overlap', 'change of mode', 'late watch', 'churn of other resources'];

/** The faults that the ports inject, and the ways in which a run may give up. Anything else is a bug. */
const EXPECTED_FAILURE = new RegExp(
  `^prod: (${[
    '(killed|throttled|lost reply|connection reset|deadline|ERROR 500|forbidden)$',
    "this machine's clock is",
    "the API server's answers disagree",
    'the list of Events expired before its last page',
  ].join('|')})`,
);

/** Two hours or more in the life of one cluster and its collector, all decided by `seed`. */
class Simulation {
  archive = new MemoryArchive();
  checkpoints = new MemoryCheckpoints();
  oracle = new Oracle(this);
  cluster = new LivingCluster(this);
  /** A proxy or an overload can keep every watch `silent` or `trickling` for a long time, and RBAC `denied`. */
  watches = { state: 'sound', until: 0 };
  #backups = [];
  #runs = 0;

  constructor(seed, { tally, onTrace }) {
    const dice = new Dice(seed);
    Object.assign(this, { dice, tally, onTrace });
    // Most start shortly before midnight, and some in its last seconds.
    const lead = dice.pick([20 * SECOND, 3 * MINUTE, 90 * MINUTE, 90 * MINUTE, DAY]);
    this.scheduler = new Scheduler(Date.parse('2026-03-05T00:00:00Z') - dice.between(1, lead));
    this.eventTtl = dice.pick([10, 20, 60]) * MINUTE;
    this.interval = dice.pick([1, 1, 2]) * MINUTE;
    this.mode = dice.pick(['list', 'follow']);
    this.startFrom = dice.pick(['oldest', 'oldest', 'now']);
    this.mayIdentify = dice.chance(0.8);
    this.cluster.source.pageSize = dice.pick([2, 5, 16]);
    this.compacts = dice.chance(0.7);
    this.isHealthy = dice.chance(0.1);
    // Each seed leaves some faults out and makes others common, which finds more than one even mix does.
    const weight = (name) => (this.isHealthy && !HARMLESS.includes(name) ? 0 : dice.pick([0, 1, 1, 3]));
    this.chances = Object.fromEntries(Object.entries(FAULTS).map(([name, chance]) => [name, chance * weight(name)]));
  }

  get now() {
    return this.scheduler.now;
  }

  trace(line) {
    this.onTrace?.(`${formatTime(this.now)} ${line}`);
  }

  count(group, name) {
    this.tally[group][name] = (this.tally[group][name] ?? 0) + 1;
  }

  strikes(fault) {
    if (!this.dice.chance(this.chances[fault] ?? 0)) return false;
    this.trace(`FAULT ${fault}`);
    this.count('faults', fault);
    return true;
  }

  async play() {
    const firstDay = dayOf(this.now);
    this.scheduler.spawn(() => this.#live());
    this.scheduler.spawn(() => this.#schedule());
    await this.scheduler.drain();
    if (dayOf(this.now) !== firstDay) this.count('faults', 'midnight');

    // With the faults over, every run must succeed. One may finish a list, and one a replay. The third has it all.
    this.chances = {};
    this.watches = { state: 'sound' };
    this.scheduler.spawn(async () => {
      let outcome = {};
      let began = '';
      for (let runs = 0; runs < 3; runs++) {
        this.cluster.create();
        began = formatTime(this.now);
        outcome = await this.#run();
        assert(!(outcome instanceof Error), `no recovery: ${outcome.message}`);
      }
      assert(outcome.caughtUp && outcome.coveredUntil >= began, 'no recovery: it never caught up');
    });
    await this.scheduler.drain();
    await this.oracle.judge();
  }

  async #live() {
    let busyness = 0.5;
    for (let step = 0; step < 10; step++) this.cluster.step(busyness);
    while (!this.isOver) {
      if (this.dice.chance(0.01)) busyness = this.dice.pick([0, 0.05, 0.5]);
      this.cluster.step(busyness);
      await this.scheduler.sleep(this.dice.between(1, this.dice.pick([1, 30, 30]) * SECOND));
    }
  }

  async #schedule() {
    const { dice, scheduler } = this;
    for (let minute = 0; minute < MINUTES; minute += this.interval / MINUTE) {
      scheduler.spawn(() => this.#run());
      for (let rivals = 0; rivals < 3 && this.strikes('overlap'); rivals++) {
        const delay = dice.between(0, 2 * SECOND);
        scheduler.spawn(() => scheduler.sleep(delay).then(() => this.#run()));
      }
      // Half of the upsets fall while the run is under way.
      const early = dice.between(0, dice.pick([3 * SECOND, this.interval]));
      await scheduler.sleep(early);
      this.#upset();
      await scheduler.sleep(this.interval - early);
      if (this.strikes('outage')) await scheduler.sleep(dice.between(MINUTE, 2 * this.eventTtl));
    }
    this.isOver = true;
  }

  #upset() {
    const { cluster, dice } = this;
    const { items } = this.checkpoints;
    if (items.has('prod')) this.#backups.push(items.get('prod'));
    if (this.strikes('change of mode')) this.mode = this.mode === 'list' ? 'follow' : 'list';
    if (this.strikes('early compaction')) cluster.source.compact();
    if (this.strikes('burst of revisions')) cluster.source.touch(60_000);
    if (this.strikes('churn of other resources')) cluster.source.touch(24_000);
    if (this.now >= this.watches.until) this.watches = { state: 'sound' };
    if (this.strikes('spell of bad watches')) {
      this.watches = {
        state: dice.pick(['silent', 'trickling', 'denied']),
        until: this.now + dice.between(MINUTE, 3 * this.eventTtl),
      };
    }
    if (this.strikes('etcd restore')) cluster.restore();
    if (this.strikes('replaced cluster')) cluster.replace();
    const before = items.get('prod');
    if (this.#backups.length > 0 && this.strikes('rolled-back checkpoint')) items.set('prod', dice.pick(this.#backups));
    if (this.strikes('deleted checkpoint')) items.clear();
    if (items.get('prod') !== before) this.oracle.hasForgotten = true;
  }

  /** The function's clock is a little off at worst. The CLI's can be anything, and it has no metrics. */
  #newRun() {
    const { dice, mode, startFrom } = this;
    const isCli = this.strikes('run of the CLI');
    const isSkewed = this.strikes('skewed clock');
    const most = isCli ? dice.pick([14 * MINUTE, 30 * DAY]) : MAX_FUNCTION_SKEW;
    const skew = isCli || isSkewed ? dice.between(-most, most) : 0;
    const deadline = this.strikes('short deadline')
      ? this.now + dice.between(SECOND, 6 * SECOND)
      : Number.POSITIVE_INFINITY;
    const timeLeft = () => Math.max(0, deadline - this.now);
    // The CLI goes by the server's time, unless its own is within two seconds of that.
    const clockError = isCli && Math.abs(skew) > 2 * SECOND ? 0 : skew;
    return {
      id: `run-${++this.#runs}`,
      mode,
      startFrom,
      isCli,
      skew,
      clockError,
      timeLeft,
      startedAt: this.now + clockError,
    };
  }

  async #run() {
    const run = this.#newRun();
    const { id: runId, mode, startFrom, timeLeft } = run;
    const clock = () => this.now + run.skew;
    // Below zero, every batch is full after one page or one change.
    run.isSmall = this.strikes('small batch');
    const maxBatchBytes = run.isSmall ? -1 : undefined;
    const maxClockSkew = run.isCli ? MAX_CLOCK_SKEW : undefined;
    const request = aRequest({
      runId,
      mode,
      startFrom,
      eventTtl: this.eventTtl,
      timeLeft,
      maxBatchBytes,
      maxClockSkew,
    });
    const ports = faultyPorts(this, run);
    const telemetry = new Telemetry('prod', clock, (line) => this.oracle.onMetrics(line));

    const outcome = await collect(this.tamper?.(request) ?? request, ports, clock, telemetry).catch((error) => error);
    run.isOver = true;
    this.trace(`${runId} ${mode} ${JSON.stringify(outcome)}`);
    this.count('runs', outcome instanceof Error ? 'failed' : `caughtUp: ${outcome.caughtUp}`);
    if (outcome instanceof Error)
      assert.match(outcome.message, EXPECTED_FAILURE, `an unexpected error: ${outcome.stack}`);
    assert(!(this.isHealthy && outcome instanceof Error), `a healthy run failed: ${outcome.message}`);
    if (!(outcome instanceof Error)) this.oracle.onSummary(run, outcome);
    if (run.isKilled || run.isCli) return outcome;
    telemetry.onEnd(outcome);
    await telemetry.markGapsReported(ports.checkpoints);
    return outcome;
  }
}

export const newTally = () => ({ faults: {}, runs: {}, versions: {}, replays: {}, lists: {}, gaps: {}, limits: {} });

/** `sabotage` gets the simulation before it starts, to break a fake on purpose. */
export async function simulate(seed, { tally = newTally(), onTrace = undefined, sabotage = undefined } = {}) {
  const simulation = new Simulation(seed, { tally, onTrace });
  sabotage?.(simulation);
  try {
    await simulation.play();
  } catch (cause) {
    throw new Error(`seed ${seed}: ${cause.message}\nReplay it with: npm run simulate -- --seed ${seed}`, { cause });
  }
}
