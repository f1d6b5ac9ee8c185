// slow: it runs many seeds
import { expect, test } from 'vitest';
import { HOUR } from '../../lambda/time.js';
import { MemoryForwardStore } from '../support/fakes/forward.js';
import { recordsOf } from '../support/stored.js';
import { simulate } from './forwarding.js';

const FIRST = Number(process.env.SEED ?? 1);
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 12) }, (_, index) => FIRST + index);

const itemsAt = (notes, destination, type) =>
  notes.flatMap(({ to, items }) => (to === destination ? items.filter((it) => typeof it === type) : []));
const sorted = (items) =>
  [...new Set(items.map((it) => JSON.stringify(it, (key, value) => (key === 'late' ? undefined : value))))].sort();

function expectEveryRecord({ world, arrived }, seed) {
  const warnings = recordsOf(world.archive.objects).filter(({ type }) => type === 'Warning');
  const versions = (isPoison) =>
    warnings.flatMap((it) => (it.name.startsWith('poison') === isPoison ? it.resource_version : []));
  for (const destination of ['otlp', 'webhook']) {
    expect(sorted(itemsAt(arrived, destination, 'string')), `seed ${seed}`).toEqual(sorted(versions(false)));
    const { skipped, failure } = JSON.parse(world.state.items.get(`prod/${destination}`).text);
    expect([skipped, failure], `seed ${seed}`).toEqual([versions(true).length, undefined]);
  }
}

/** Whatever arrives twice does so under one id, unless its repeat was refused, and so split. */
function expectStableIds({ arrived, tries, refusedInSpell }, seed) {
  const wasSplitAfter = (first) =>
    refusedInSpell.some((it) => it.id === first.id && tries.indexOf(it) > tries.indexOf(first));
  const ids = new Map();
  for (const note of arrived) {
    const { to, id, items } = note;
    for (const name of items.map((item) => JSON.stringify([to, item]))) {
      if (!ids.has(name)) ids.set(name, note);
      if (ids.get(name).id !== id && !wasSplitAfter(ids.get(name)))
        expect.fail(`seed ${seed}: ${name} came under two ids`);
    }
  }
  // A retry says so where its alert has ended since, and after a long wait has newer numbers.
  const essence = (items) => items.map((it) => (it.status ? [it.status, it.workload, it.firstSeen] : it));
  const contents = new Map(arrived.map(({ id, items }) => [id, essence(items)]));
  expect(
    arrived.map(({ id }) => contents.get(id)),
    `seed ${seed}`,
  ).toEqual(arrived.map(({ items }) => essence(items)));
}

test("through every fault, each record arrives, a retry keeps its id, and the alerts are the backtest's", async () => {
  const faults = new Set();
  let alerts = 0;
  for (const seed of SEEDS) {
    const result = await simulate(seed);
    expectEveryRecord(result, seed);
    expectStableIds(result, seed);
    const expected = await result.world.backtest();
    for (const destination of ['slack', 'webhook']) {
      expect(sorted(itemsAt(result.arrived, destination, 'object')), `seed ${seed}`).toEqual(sorted(expected));
    }
    alerts += expected.length;
    for (const fault of Object.keys(result.faults)) faults.add(fault);
  }
  expect(alerts).toBeGreaterThan(10 * SEEDS.length);
  expect(faults.size).toBe(10);
});

test('through outages of an hour, each record arrives, and no alert is left firing or made up', async () => {
  for (const seed of SEEDS.slice(0, SEEDS.length / 2)) {
    const result = await simulate(seed, { outage: HOUR });
    expectEveryRecord(result, seed);
    const episodes = (await result.world.backtest()).map(({ workload, firstSeen }) => `${workload} ${firstSeen}`);
    for (const destination of ['slack', 'webhook']) {
      const alerts = itemsAt(result.arrived, destination, 'object');
      expect(episodes).toEqual(
        expect.arrayContaining(alerts.map(({ workload, firstSeen }) => `${workload} ${firstSeen}`)),
      );
      const last = new Map(alerts.map(({ workload, status }) => [workload, status]));
      expect([...last.values()], `seed ${seed}`).not.toContain('firing');
    }
  }
});

const repeatsIn = ({ arrived }) => arrived.length - new Set(arrived.map(({ id }) => id)).size;

test('overlapping runs alone double nothing, which they would with an unconditional write', async () => {
  const unconditional = {
    async write(key, next) {
      const version = ((await this.read(key))?.version ?? 0) + 1;
      return MemoryForwardStore.prototype.write.call(this, key, { ...next, version });
    },
  };
  const repeats = [0, 0];
  for (const seed of SEEDS.slice(0, 4)) {
    repeats[0] += repeatsIn(await simulate(seed, { faults: false }));
    repeats[1] += repeatsIn(await simulate(seed, { faults: false, broken: unconditional }));
  }
  expect(repeats.map(Math.sign)).toEqual([0, 1]);
});

test('a seed replays', async () => {
  const [one, other] = [await simulate(FIRST), await simulate(FIRST)];
  expect(one.tries).toEqual(other.tries);
});
