// slow: it compacts an archive, and asks it for a summary
import { describe, expect, test } from 'vitest';
import { FolderArchive } from '../../../lambda/stores/folder/archive.js';
import { FileCheckpointStore } from '../../../lambda/stores/folder/checkpoints.js';
import { DAY, formatTime, HOUR, MINUTE } from '../../../lambda/time.js';
import { commandsOn } from '../../support/archives.js';
import { Forwarding, routesOf } from '../../support/fakes/forward.js';
import { scratchFolder } from '../../support/scratch.js';

const STATUSES = ['new', 'recent', 'worse', 'usual'];
const ROUTES = routesOf(...STATUSES.map((name) => ({ name, alert: { only: [name] }, to: ['webhook'] })));
const probe = (world, pod, times, message = 'Readiness probe failed') =>
  world.happen(pod, times, { reason: 'Unhealthy', message });

describe.each(['the log', 'rollups', 'its own runs'])('with the baseline from %s', (source) => {
  test("only goes by the summary's status", async () => {
    const folder = scratchFolder();
    const stores = { archive: new FolderArchive(folder), checkpoints: new FileCheckpointStore(folder) };
    const world = new Forwarding({ ...stores, routes: ROUTES, now: Date.now() - 5 * DAY - 10 * MINUTE });
    const { run, json } = commandsOn(folder);
    await world.collect();
    for (let step = 0; step < 5 * 32; step++) {
      world.now += 44 * MINUTE;
      const pods = ['chronic', 'storm', 'reworded', ...(step > 4 * 32 ? ['lately'] : [])];
      await world.collect(step % 4 === 0 ? pods.map((pod) => probe(world, pod, 1)) : []);
      if (source === 'its own runs') await world.forward();
    }
    if (source === 'rollups') expect((await run('compact')).status).toBe(0);
    await world.forward();
    world.taken.length = 0;

    const since = world.now + 1;
    const usual = ['chronic', 'lately', 'fresh'].map((pod) => probe(world, pod, 1));
    await world.minute(usual, probe(world, 'storm', 40), probe(world, 'reworded', 1, 'Liveness probe errored'));
    const told = world.alerts.map(({ workload, route }) => `${workload} ${route}`).sort();
    expect(told).toEqual(['chronic usual', 'fresh new', 'lately recent', 'reworded new', 'storm worse']);
    const { findings } = await json('summary', '--since', formatTime(since), '--until', formatTime(world.now));
    expect(findings.map(({ workload, status }) => `${workload} ${status}`).sort()).toEqual(told);
    expect(await world.backtest({ since })).toEqual(world.alerts);
  });
});

test('with less than a day of baseline everything is sent, and later what is usual is sent once it gets worse', async () => {
  const world = await Forwarding.start({ alert: { only: ['new', 'worse'] }, to: ['webhook'] });
  for (let step = 0; step < 60; step++) {
    await world.collect([], HOUR / 2);
    await world.minute(probe(world, 'web', 1));
    await world.collect([], HOUR / 2);
    if (step === 30) expect(world.taken.splice(0).length).toBeGreaterThan(40);
  }
  await world.minute(probe(world, 'web', 1));
  expect(world.story).toEqual([]);
  await world.minute(probe(world, 'web', 30));
  expect(world.story).toEqual(['firing web 31']);
});
