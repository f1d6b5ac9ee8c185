// slow: it runs many seeds
import { afterEach, expect, test, vi } from 'vitest';
import { Objects } from '../../lambda/forward/alerts/objects.js';
import { Sender } from '../../lambda/forward/sender.js';
import { Stops } from '../../lambda/model/planned.js';
import { MINUTE } from '../../lambda/time.js';
import { routesOf } from '../support/fakes/forward.js';
import { Teams } from '../support/fakes/teams.js';
import { Dice } from './dice.js';
import { Runs } from './runs.js';
import { DESTINATIONS, faultsIn, MINUTES, ROUTES, stage } from './troubles.js';

const FIRST = Number(process.env.SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 12) }, (_, index) => FIRST + index);

const OUTAGE = 25 * MINUTE;

/** The real collector and forwarder on staged troubles. The collector, the forwarder and each destination may be away. */
async function simulate(seed, tamper = (_world) => {}) {
  const dice = new Dice(seed);
  const world = await Teams.start(...ROUTES);
  await tamper(world);
  const { writes, troubles } = stage(world, dice);
  const runs = new Runs(world, dice, { outage: OUTAGE, hasSpells: false });
  let unread = [];
  for (let minute = 0; minute < MINUTES + 90; minute++) {
    runs.isCalm = minute >= MINUTES;
    await runs.during(world.now + MINUTE);
    while (writes[0]?.at < world.now) unread.push(...[writes.shift().write()].flat());
    if (minute > 0 && runs.isAway('collector')) {
      // Its history is compacted, so only each Event's last version is left.
      unread = unread.filter((it) => unread.findLast(({ metadata }) => metadata.name === it.metadata.name) === it);
    } else {
      const fails = minute > 0 && runs.strikes('failed look-up', 0.3);
      world.objects.answers = fails ? { [dice.pick(['Pod', 'StatefulSet', 'Namespace'])]: 'failed' } : {};
      const { now } = world;
      await world.collectAt(unread.splice(0), () => now);
    }
  }
  // Outages of the collector, the forwarder and a destination can follow each other.
  return { world, runs, faults: faultsIn(troubles, runs.arrived, 3 * OUTAGE) };
}

afterEach(() => vi.restoreAllMocks());

test(
  "through every fault, each trouble is told once, to its team, lasts as long as it does, and is the backtest's",
  async () => {
    const struck = new Set();
    let [alerts, late] = [0, 0];
    for (const seed of SEEDS) {
      const { world, runs, faults } = await simulate(seed);
      expect(faults, `seed ${seed}`).toEqual([]);
      for (const destination of DESTINATIONS) {
        const live = runs.arrived.flatMap(({ to, items }) => (to === destination ? items : []));
        // A firing alert that has waited long has newer numbers.
        const essence = ({ late: _, ...it }) =>
          JSON.stringify(it.status === 'firing' ? [it.workload, it.firstSeen] : it);
        const essences = (all) => [...new Set(all.map(essence))].sort();
        expect(essences(live), `seed ${seed}`).toEqual(essences(await world.backtest({ since: 0 }, destination)));
        alerts += live.length;
        late += live.filter((it) => it.late).length;
      }
      for (const fault of Object.keys(runs.faults)) struck.add(fault);
    }
    expect([alerts > 20 * SEEDS.length, late > SEEDS.length / 2]).toEqual([true, true]);
    expect([...struck]).toEqual(
      expect.arrayContaining(['kill', 'overlap', 'outage', 'stall', 'failed look-up', 'lost reply']),
    );
  },
  15_000 * SEEDS.length,
);

const withRoute = (alert) => (world) => {
  world.routes = routesOf({ ...ROUTES[0], alert });
};

test.each([
  [
    'what a look-up found is forgotten',
    'no such trouble',
    () => vi.spyOn(Objects.prototype, 'complete').mockImplementation((it) => it),
  ],
  [
    'a planned stop is taken for trouble',
    'no such trouble',
    () => vi.spyOn(Stops.prototype, 'isStopping').mockReturnValue(false),
  ],
  ["a node's Pods are alerts of their own", 'never told', withRoute({ groupBy: ['workload'] })],
  ['the quiet time is too short for a controller', 'resolved while it lasted', withRoute({ resolveAfter: '15m' })],
  [
    'the end of a trouble is missed',
    'never resolved',
    (world) => {
      const tell = world.tell.bind(world);
      world.tell = (object, reason, ...rest) => tell(object, reason === 'NodeReady' ? 'Unknown' : reason, ...rest);
    },
  ],
  [
    'a message that failed is taken for sent',
    'never told',
    () => {
      const { deliver } = Sender.prototype;
      vi.spyOn(Sender.prototype, 'deliver').mockImplementation(function (message) {
        return deliver.call(this, message).catch(() => true);
      });
    },
  ],
])('the oracle notices if %s', async (_, fault, plant) => {
  const faults = [];
  for (let seed = 1; seed <= 20 && !faults.some((it) => it.match(fault)); seed++)
    faults.push(...(await simulate(seed, plant)).faults);
  expect(faults).toContainEqual(expect.stringMatching(fault));
});
