// Who hears of an alert, and when: routing by team, failed look-ups, and silences.
import { describe, expect, test } from 'vitest';
import { forwardStatuses } from '../../../lambda/forward/state/status.js';
import { HOUR, MINUTE } from '../../../lambda/time.js';
import { Teams } from '../../support/fakes/teams.js';

const BY_TEAM = { include: [{ type: 'Warning' }], alert: {}, to: ['chat-{labels.team}'], otherwise: ['platform'] };
const CHATS = ['chat-checkout', 'chat-search', 'platform'];
const storiesOf = (world) => CHATS.map((name) => world.storyAt(name));
const unlabelledOf = async (world) => (await forwardStatuses(world, ['prod'], world.now)).get('prod').unlabelled;

async function start(route = {}) {
  const world = await Teams.start({ ...BY_TEAM, ...route });
  world.addPod('web-0', { team: 'checkout' });
  world.addPod('web-1', { team: 'checkout' });
  world.addPod('index-0', { team: 'search' });
  return world;
}

test('a label picks only among the declared destinations whose names fit', async () => {
  const world = await start();
  for (const [pod, team] of [
    ['a-0', 'billing'],
    ['b-0', undefined],
    ['c-0', '../platform'],
    ['d-0', '{namespace}'],
  ])
    world.addPod(pod, { team });
  await world.minute(['web-0', 'index-0', 'a-0', 'b-0', 'c-0', 'd-0'].map((pod) => world.happen(pod)));
  expect(storiesOf(world)).toEqual([['firing web 1'], ['firing index 1'], [...'abcd'].map((it) => `firing ${it} 1`)]);
  expect(await unlabelledOf(world)).toBe(0);
});

test('records pick too', async () => {
  const world = await start({ alert: undefined });
  await world.minute(['web-0', 'index-0', 'unknown-0'].map((pod) => world.happen(pod)));
  expect(CHATS.map((name) => world.namesAt(name))).toEqual([['web-0'], ['index-0'], ['unknown-0']]);
});

test("a lost node is one alert for each team, with that team's workloads, and one with all for the pager", async () => {
  const world = await start({ include: [{ reason: 'NodeNotReady' }], to: [...BY_TEAM.to, 'pagerduty'] });
  await world.minute(world.lose('node-a', ['web-0', 'web-1', 'index-0']));
  expect(Object.fromEntries(world.taken.map(({ to, alerts }) => [to, alerts.map((it) => it.workloads)]))).toEqual({
    ...{ 'chat-checkout': [['shop/web']], 'chat-search': [['shop/index']], platform: [undefined] },
    pagerduty: [['shop/index', 'shop/web']],
  });
  await world.minute(world.tell('Node/node-a', 'NodeReady'));
  expect(world.taken).toHaveLength(8);
});

describe('a failed look-up', () => {
  test.each(['Pod', 'StatefulSet'])(
    'of the %s splits no group, and slips past no exclude and no exit_reason',
    async (kind) => {
      const world = await start({ include: [{ exit_reason: 'OOMKilled' }], exclude: [{ labels: { team: 'search' } }] });
      world.addPod('odd-0', { team: 'checkout', owner: 'real-owner', exit: 'OOMKilled' });
      world.addPod('index-0', { team: 'search', exit: 'OOMKilled' });
      const loops = () => [world.happen('odd-0'), world.happen('index-0')];
      await world.minute(loops());
      world.objects.answers[kind] = 'failed';
      await world.minutes(150, loops);
      await world.minutes(16);
      expect(storiesOf(world)).toEqual([['firing real-owner 1', 'resolved real-owner 151'], [], []]);
    },
  );

  test("has its workload's labels, else those that its namespace's workloads share, else none, which status counts", async () => {
    const world = await start();
    await world.minute(world.tell('Pod/web-0', 'Started'));
    world.objects.answers.Pod = 'failed';
    await world.minute(world.happen('web-1'), world.happen('cart-0'));
    world.objects.answers = {};
    await world.minute(world.tell('Pod/index-0', 'Started'));
    world.objects.answers.Pod = 'failed';
    await world.minute(world.happen('mail-0'));
    expect(storiesOf(world)).toEqual([['firing web 1', 'firing cart 1'], [], ['firing mail 1']]);
    expect(await unlabelledOf(world)).toBe(1);
  });

  test('that came first has the alert that it sent last as long as the trouble', async () => {
    const world = await start();
    world.objects.answers.Pod = 'failed';
    await world.minute(world.happen('web-0'));
    world.objects.answers = {};
    await world.minutes(40, () => [world.happen('web-0')]);
    expect(storiesOf(world)).toEqual([['firing web 1'], [], ['firing web 1']]);
    await world.minutes(15);
    expect(storiesOf(world).flat()).toHaveLength(4);
  });
});

describe('a silence', () => {
  const startSilence = () => Teams.start({ alert: { repeat: '20m' }, to: ['webhook'] }, { to: ['otlp'] });

  test('holds back alerts and reminders, but no record and no end, and what still fires is sent when it ends', async () => {
    const world = await startSilence();
    await world.minute(world.happen('before'), world.happen('both'));
    await world.silence(HOUR);
    await world.minute(world.happen('brief'));
    await world.minutes(55, () => [world.happen('lasting'), world.happen('both')]);
    expect([world.story, world.namesAt('otlp').length]).toEqual([
      ['firing before 1', 'firing both 1', 'resolved before 1'],
      113,
    ]);
    await world.minutes(4);
    expect(world.story.slice(3)).toEqual(['firing lasting 55']);
    await world.minutes(20);
    expect(await world.backtest()).toEqual(world.alerts);
  });

  test('holds back what happened under it and was collected after it', async () => {
    const world = await startSilence();
    await world.silence(30 * MINUTE);
    await world.collect([world.happen('web', 1, {}, world.now + MINUTE)], 40 * MINUTE);
    await world.forward();
    expect(world.story).toEqual([]);
  });

  test.each([
    [{ namespaces: ['shop'] }, ['node-b']],
    [{ namespaces: ['pay'] }, ['db', 'node-b', 'web']],
    [{ reasons: ['backoff'] }, ['node-b']],
    [{ for: { text: '', kinds: ['deployment', 'workload'], name: 'web' } }, ['db', 'node-b']],
    [{ for: { text: '', kinds: ['node'], name: 'node-b' } }, ['db', 'web']],
    [{ for: { text: '', kinds: ['pod'], name: 'db-0' } }, ['db', 'node-b', 'web']],
  ])('for %j lets through %j', async (filters, workloads) => {
    const world = await startSilence();
    await world.silence(HOUR, filters);
    const pods = ['web-7d9c6b5f4-x2k8q', 'db-0', 'db-1'];
    await world.minute(
      pods.map((pod) => world.happen(pod)),
      world.lose('node-b', ['cart-0']),
    );
    expect(world.alerts.map(({ workload }) => workload).sort()).toEqual(workloads);
  });
});
