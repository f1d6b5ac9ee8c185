// slow: it runs many seeds
// Compactors that overlap, stall, run out of time and are killed, among imports, new days and deploys.
import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lambda/time.js';
import { Dice } from '../../simulation/dice.js';
import { compactorOf, importLate, liveDays } from '../../support/compaction.js';
import { versionsOf } from '../../support/events.js';
import { synth } from '../../support/template.js';
import { World } from '../../support/world.js';

const START = Date.parse('2026-03-01');
const TABLES = synth()
  .all('Glue::Table')
  .map(({ TableInput }) => TableInput);
const SEEDS = Array.from(
  { length: Number(process.env.SEEDS ?? 40) },
  (_, index) => index + Number(process.env.SEED ?? 1),
);

/** Each call waits a while before and after it acts. Once the run is killed, none acts or answers. */
function unreliable(ports, dice, afterEach) {
  let isKilled = false;
  const killChance = dice.pick([0, 0, 0.005, 0.02]);
  const pause = async () => {
    for (let ticks = dice.chance(0.03) ? dice.between(50, 600) : dice.between(0, 2); ticks > 0; ticks--) await tick();
    isKilled ||= dice.chance(killChance);
    if (isKilled) throw new Error('killed');
  };
  const slow =
    (act, writes) =>
    async (...args) => {
      await pause();
      const result = await act(...args);
      if (writes) await afterEach();
      await pause();
      return result;
    };
  const { archive, days, catalog } = ports;
  const bound = (port, name, writes?) => [name, slow(port[name].bind(port), writes)];
  return {
    archive: { url: 's3://bucket', ...Object.fromEntries([bound(archive, 'read'), bound(archive, 'list')]) },
    days: Object.fromEntries([bound(days, 'listAll'), bound(days, 'replace', true), bound(days, 'remove', true)]),
    catalog: {
      load: slow(async (name) => {
        const table = await catalog.load(name);
        return { ...table, update: slow(table.update, true) };
      }, false),
    },
  };
}

test.each(SEEDS)('with seed %i, Athena never sees a day twice or in part', async (seed) => {
  const dice = new Dice(seed);
  const world = new World();
  await liveDays(world, START, 4, 2);
  const compactor = compactorOf(world, TABLES);
  const deployedView = compactor.catalog.tables.get('events');
  /** The batches' versions, and each import that a whole run has followed. */
  const due = new Set(versionsOf(world.records));
  const imported = [];
  const faults = [];

  async function check() {
    const expected = [...due];
    const seen = await compactor.seenByAthena();
    if (new Set(seen).size < seen.length) faults.push('twice');
    faults.push(...expected.filter((version) => !seen.includes(version)));
  }

  async function keepCompacting() {
    for (let round = 0; round < 4; round++) {
      const before = [...imported];
      let left = dice.pick([1, 2, 5, 100]);
      const request = { timeLeft: () => left, onProgress: () => (left -= 1), checkAll: dice.chance(0.2) };
      const summary = await compactor.run(request, unreliable(compactor, dice, check)).catch(() => undefined);
      if (summary?.problems.length === 0) for (const version of before) due.add(version);
      await check();
    }
  }

  async function meddle() {
    for (let round = 0; round < 8; round++) {
      for (let ticks = dice.between(0, 800); ticks > 0; ticks--) await tick();
      if (dice.chance(0.2)) compactor.catalog.tables.set('events', { ...deployedView });
      else imported.push(await importLate(world.archive, `late-${round}`, START + dice.between(-1, 3) * DAY));
    }
  }
  await Promise.all([keepCompacting(), keepCompacting(), keepCompacting(), meddle()]);
  expect(faults).toEqual([]);

  expect(await compactor.run()).toMatchObject({ problems: [], waiting: 0 });
  expect(await compactor.seenByAthena()).toEqual(versionsOf(world.records));
  expect(compactor.viewSql()).toMatch(/THEN '2026-03-03' ELSE '' END\n/);
  expect([...world.archive.objects.keys()].filter((key) => /(?<!03-04\/)_part|_changed/.test(key))).toEqual([]);
});

describe('a run that stalls, while an import comes and another run takes it in, undoes nothing', () => {
  /** Holds back the first call that matches, until `meanwhile` is done. */
  function stalling(act, matches, meanwhile) {
    let hasStalled = false;
    return async (...args) => {
      if (!hasStalled && matches(...args)) {
        hasStalled = true;
        await meanwhile();
      }
      return act(...args);
    };
  }

  async function setUp(rivalRequest) {
    const world = new World();
    await liveDays(world, START, 3, 2);
    const compactor = compactorOf(world, TABLES);
    const seen = [];
    const look = async () => seen.push((await compactor.seenByAthena()).includes('late@1'));
    const meanwhile = async () => {
      await importLate(world.archive, 'late', START);
      await compactor.run(rivalRequest);
    };
    return { ...compactor, seen, look, meanwhile };
  }

  test('by putting its file', async () => {
    const { days, run, seen, look, meanwhile } = await setUp({});
    const put = async (key, ...args) => days.replace(key, ...args).finally(() => key.includes('_counts') || look());
    const replace = stalling(put, (key) => key.endsWith('.parquet'), meanwhile);
    await run({}, { days: Object.assign(Object.create(days), { replace }) });
    expect(new Set(seen)).toEqual(new Set([true]));
  });

  test('by moving the watermark', async () => {
    const { catalog, run, seen, look, meanwhile } = await setUp({ timeLeft: () => 0 });
    const update = stalling(
      (table, change) => table.update(change).finally(look),
      (_, it) => it.viewText,
      meanwhile,
    );
    const load = async (name) => {
      const table = await catalog.load(name);
      return { ...table, update: (change) => update(table, change) };
    };
    await run({}, { catalog: { load } });
    expect(new Set(seen)).toEqual(new Set([true]));
  });
});
