import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { hashOf } from '../../../lambda/forward/destination.js';
import { hasFailed, metricsOf } from '../../../lambda/forward/result.js';
import { down, Forwarding } from '../../support/fakes/forward.js';
import { opened } from '../../support/messages.js';
import { startJudging } from '../../support/servers/receivers.js';

const REFUSED = { kind: 'refused', why: 'it answered 422.' };
const named = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const happen = (world, names) => names.map((name) => world.happen(name));
const isBad = (name) => name.startsWith('bad');
const namesIn = ({ records = [], alerts = [] }) => [
  ...records.map(({ record }) => record.name),
  ...alerts.map(({ group }) => group.workload),
];
const refuseBad = (message) => (namesIn(message).some(isBad) ? REFUSED : undefined);

describe('a destination that refuses everything', () => {
  const ALL_REJECTED = (body) => [
    200,
    { partialSuccess: { rejectedLogRecords: JSON.stringify(body).split('severityText').length - 1 } },
  ];
  test.each([
    ['webhook', '400', () => [400]],
    ['webhook', '413', () => [413]],
    ['webhook', '422', () => [422]],
    ['otlp', '422', () => [422]],
    ['otlp', 'a partial success of nothing', ALL_REJECTED],
    ['otlp', "Loki's limit on age", () => [400, 'timestamp too old']],
    ['otlp', "Loki's limit on order", () => [400, 'entry too far behind']],
  ])('as %s does with %s, raises the alarm, and later gets each record in order', async (type, _, refuse) => {
    const world = await Forwarding.start({ to: [type] });
    const server = await startJudging(refuse);
    const destination = await opened({ type, url: server.url });
    world.answers[type] = (message) => destination.send(message);
    await world.minute(happen(world, named('early', 200)));
    for (const name of named('late', 11)) await world.minute(world.happen(name));

    const summary = { deliveries: [(await world.forward())[type]], errors: [] };
    expect(hasFailed(summary)).toBe(true);
    expect(metricsOf(summary, 'bucket', 0)).toMatchObject({ ForwardLagSeconds: 660, ForwardSkipped: 0 });
    expect([await world.status(type)]).toMatchObject([
      { lagSeconds: 660, skipped: 0, error: expect.stringContaining('they all wait') },
    ]);
    world.answers = {};
    await world.forward();
    expect(world.namesAt(type)).toEqual([...named('early', 200), ...named('late', 11)]);
  });

  test.each(['slack', 'pagerduty', 'alertmanager', 'webhook'])('as %s, later gets each alert', async (type) => {
    const world = await Forwarding.start({ alert: {}, to: [type] });
    world.answers[type] = () => REFUSED;
    await world.minute(happen(world, named('a', 5)));
    expect((await world.minute(world.happen('b')))[type]).toMatchObject({
      state: 'failed',
      skipped: 0,
      lagSeconds: 60,
    });
    world.answers = {};
    await world.forward();
    expect(world.story).toEqual([...named('a', 5), 'b'].map((name) => `firing ${name} 1`));
  });

  test('later gets the alerts that ended meanwhile as one late digest', async () => {
    const world = await Forwarding.start({ alert: {}, to: ['slack'] });
    world.answers.slack = () => REFUSED;
    await world.minute(happen(world, named('a', 5)));
    await world.minutes(40);
    world.answers = {};
    expect([(await world.forward()).slack.state, world.taken.length]).toEqual(['caught-up', 1]);
    expect(world.story.filter((it) => it.endsWith('late'))).toHaveLength(10);
  });

  test('is asked no more often as its backlog grows', async () => {
    const world = await Forwarding.start({ to: ['webhook'] });
    const requests = [];
    world.answers.webhook = () => {
      requests[requests.length - 1] += 1;
      return REFUSED;
    };
    for (let minute = 0; minute < 60; minute++) {
      requests.push(0);
      await world.minute(happen(world, named('pod', 20)));
    }
    expect([requests.at(-1), Math.max(...requests) < 70]).toEqual([requests[20], true]);
  });

  test('loses nothing, at whichever request it breaks or recovers', async () => {
    const names = ['a', 'bad0', 'b', 'c', 'bad1', 'bad2', 'd', 'e'];
    for (let from = 0; from < 30; from++) {
      for (let length = 1; length < 30; length *= 2) {
        const world = await Forwarding.start({ to: ['otlp'] });
        let requests = 0;
        world.answers.otlp = (message) => {
          requests += 1;
          return requests > from && requests <= from + length ? REFUSED : refuseBad(message);
        };
        await world.collect(happen(world, names.slice(0, 6)));
        await world.minute(happen(world, names.slice(6)));
        for (const name of named('z', 3)) await world.minute(world.happen(name));
        world.answers.otlp = refuseBad;
        await world.minute(world.happen('z3'));
        expect(world.namesAt('otlp').sort(), `${length} from ${from}`).toEqual([...'abcde', ...named('z', 4)]);
      }
    }
  });

  test.each([1, 1000])(
    'just after a bad record was proven bad loses no other, with time for %i requests before',
    async (time) => {
      const world = await Forwarding.start({ to: ['otlp'] });
      let left = time;
      world.answers.otlp = () => {
        left -= 1;
        return REFUSED;
      };
      await world.collect(happen(world, ['bad', 'a', 'b']));
      await world.forward({ timeLeft: () => Math.max(0, left) });
      world.answers.otlp = (message) => (world.taken.length > 0 ? REFUSED : refuseBad(message));
      await world.minute(world.happen('c'));
      world.answers.otlp = refuseBad;
      await world.minute(world.happen('d'));
      expect(world.namesAt('otlp').sort()).toEqual([...'abcd']);
    },
  );

  test('but one record has no more than a hundred skipped on the strength of it', async () => {
    const world = await Forwarding.start({ to: ['otlp'] });
    world.answers.otlp = () => REFUSED;
    await world.minute(happen(world, named('pod', 500)));
    world.answers.otlp = (message) => (namesIn(message).includes('lucky') ? undefined : REFUSED);
    expect((await world.minute(world.happen('lucky'))).otlp).toMatchObject({ state: 'failed', skipped: 100 });
    world.answers = {};
    await world.forward();
    expect(world.namesAt('otlp')).toEqual(['lucky', ...named('pod', 500).slice(100)]);
  });

  test('on one of its two replicas loses nothing', async () => {
    const world = await Forwarding.start({ to: ['otlp'] });
    let requests = 0;
    world.answers.otlp = () => (requests++ % 2 === 0 ? REFUSED : undefined);
    await world.collect(happen(world, named('pod', 9)));
    await world.minute(happen(world, ['x', 'y']));
    expect(world.namesAt('otlp').sort()).toEqual([...named('pod', 9), 'x', 'y']);
  });

  test('but alerts loses no record, and the other way round', async () => {
    for (const [refused, records, alerts] of [
      ['records', 0, 2],
      ['alerts', 2, 0],
    ]) {
      const world = await Forwarding.start({ to: ['webhook'] }, { alert: {}, to: ['webhook'] });
      world.answers.webhook = ({ kind }) => (kind === refused ? REFUSED : undefined);
      const { webhook } = await world.minute(happen(world, ['a', 'b']));
      expect(webhook).toMatchObject({ state: 'failed', skipped: 0, records, alerts });
    }
  });
});

describe('a destination that refuses at random', () => {
  test.each([1, 2, 3, 4, 5, 6, 7, 8])('four requests in five loses no record, with seed %i', async (seed) => {
    const world = await Forwarding.start({ to: ['webhook'] });
    let requests = 0;
    world.answers.webhook = () =>
      Number.parseInt(hashOf([seed, requests++]).slice(0, 8), 16) % 5 ? REFUSED : undefined;
    const names = named('pod', 250);
    for (let at = 0; at < 250; at += 25) await world.minute(happen(world, names.slice(at, at + 25)));
    await world.minutes(30);
    expect(world.namesAt('webhook').sort()).toEqual(names.sort());
  });

  test('has a bad record held back for some runs, and skipped once it has been steady', async () => {
    const world = await Forwarding.start({ to: ['webhook'] });
    let requests = 0;
    world.answers.webhook = (message) => (requests++ < 2 ? REFUSED : refuseBad(message));
    await world.minute(happen(world, ['a', 'b']));
    const runs = [];
    for (const name of ['bad', ...named('c', 5)]) runs.push((await world.minute(world.happen(name))).webhook);
    expect(runs[1]).toMatchObject({ state: 'failed', skipped: 0, error: expect.stringContaining('had refused') });
    expect(runs.map(({ skipped }) => skipped)).toEqual([0, 0, 0, 1, 0, 0]);
    expect(world.namesAt('webhook').sort()).toEqual(['a', 'b', ...named('c', 5)]);
  });
});

describe('a bad record', () => {
  test.each([0, 1, 150, 298, 299])('at place %i of a batch is skipped alone, in the same run', async (place) => {
    const world = await Forwarding.start({ to: ['otlp'] });
    world.answers.otlp = refuseBad;
    const names = named('pod', 300).with(place, 'bad');
    expect((await world.minute(happen(world, names))).otlp).toMatchObject({
      state: 'caught-up',
      records: 299,
      skipped: 1,
    });
    expect(world.namesAt('otlp').sort()).toEqual(names.filter((name) => !isBad(name)).sort());
  });

  test('in a quiet cluster waits for a good one, however long that takes', async () => {
    const world = await Forwarding.start({ include: [{ reason: 'BackOff' }], to: ['webhook'] });
    world.answers.webhook = refuseBad;
    await world.minute(world.happen('before'));
    await world.minute(world.happen('bad'));
    await world.minutes(90, () => [world.happen('other', 1, { reason: 'Pulled' })]);
    expect((await world.forward()).webhook).toMatchObject({ state: 'failed', skipped: 0 });
    await world.collect([world.happen('after')]);
    for (let run = 0; run < 30; run++) await world.collect([world.happen('other', 1, { reason: 'Pulled' })]);
    expect((await world.forward()).webhook).toMatchObject({ state: 'caught-up', skipped: 1, skipReason: REFUSED.why });
    expect(world.namesAt('webhook')).toEqual(['before', 'after']);
  });

  test('is not taken for the reason that the good one before it was refused', async () => {
    const world = await Forwarding.start({ to: ['otlp'] });
    world.answers.otlp = () => REFUSED;
    for (const name of ['bad', 'a', 'b']) await world.minute(world.happen(name));
    world.answers.otlp = refuseBad;
    expect((await world.forward()).otlp).toMatchObject({ state: 'caught-up', skipped: 1 });
    expect(world.namesAt('otlp')).toEqual(['a', 'b']);
  });

  test('does not make the record that went ahead of it go again after an outage', async () => {
    const world = await Forwarding.start({ to: ['otlp'] });
    world.answers.otlp = (message) => (world.taken.length > 0 ? down() : refuseBad(message));
    for (const name of ['bad', 'a']) await world.minute(world.happen(name));
    world.answers.otlp = refuseBad;
    expect((await world.minute(world.happen('b'))).otlp).toMatchObject({ state: 'caught-up', skipped: 1 });
    expect(world.namesAt('otlp')).toEqual(['a', 'b']);
  });

  test('that a receiver rejects while it keeps the rest is counted, and nothing is sent again', async () => {
    const world = await Forwarding.start({ to: ['otlp'] });
    const server = await startJudging(
      (body, taken) => taken.push(body) && [200, { partialSuccess: { rejectedLogRecords: 1 } }],
    );
    const destination = await opened({ type: 'otlp', url: server.url });
    world.answers.otlp = (message) => destination.send(message);
    expect((await world.minute(happen(world, ['a', 'bad']))).otlp).toMatchObject({ state: 'caught-up', skipped: 1 });
    expect(server.taken).toHaveLength(1);
  });

  test('and any number more, in any order and with little time, leave each good one sent once', async () => {
    const batch = fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 30 })), { maxLength: 3 });
    const property = fc.asyncProperty(
      fc.array(batch, { maxLength: 8 }),
      fc.integer({ min: 20, max: 400 }),
      async (batches, requestsPerRun) => {
        const world = await Forwarding.start({ to: ['webhook'] });
        let left = 0;
        world.answers.webhook = (message) => {
          left -= 1;
          return refuseBad(message);
        };
        const all = [];
        let [skipped, state] = [0, ''];
        async function run(stretches) {
          const names = stretches.flatMap(([bad, count]) => Array(count).fill(bad ? 'bad' : 'good'));
          const numbered = names.map((name, index) => name + (all.length + index));
          all.push(...numbered);
          await world.collect(happen(world, numbered));
          left = requestsPerRun;
          const { webhook } = await world.forward({ timeLeft: () => Math.max(0, left) });
          [skipped, state] = [skipped + webhook.skipped, webhook.state];
        }
        for (const stretches of batches) await run(stretches);
        for (let runs = 0; state !== 'caught-up' && runs < 1000; runs++) await run([[false, 1]]);
        expect(world.namesAt('webhook').sort()).toEqual(all.filter((name) => !isBad(name)).sort());
        expect([state, skipped]).toEqual(['caught-up', all.filter(isBad).length]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('a bad alert', () => {
  test.each(['slack', 'pagerduty', 'webhook'])('costs %s no other, even in its message', async (type) => {
    const world = await Forwarding.start({ alert: {}, to: [type] });
    world.answers[type] = refuseBad;
    const summary = await world.minute(happen(world, ['bad', ...named('app', 5)]));
    expect(summary[type]).toMatchObject({ state: 'caught-up', alerts: 5, skipped: 1 });
    expect(world.story.sort()).toEqual(named('app', 5).map((name) => `firing ${name} 1`));
  });

  test('and thirty more do not keep a new one waiting', async () => {
    const world = await Forwarding.start({ alert: {}, to: ['webhook'] });
    world.answers.webhook = refuseBad;
    await world.minute(happen(world, named('bad', 31)));
    expect((await world.minute(world.happen('web'))).webhook).toMatchObject({ state: 'caught-up', skipped: 31 });
    expect(world.story).toEqual(['firing web 1']);
  });

  test('is not overtaken by its own end', async () => {
    const world = await Forwarding.start({ alert: { resolveAfter: '2m' }, to: ['pagerduty'] });
    world.answers.pagerduty = ({ alerts }) => (alerts[0].status === 'firing' ? REFUSED : undefined);
    await world.minute(world.happen('web'));
    await world.minutes(4);
    world.answers = {};
    await world.forward();
    expect(world.story).toEqual(['firing web 1 late', 'resolved web 1 late']);
  });

  test('does not keep the one that went ahead of it from being resolved after an outage', async () => {
    const world = await Forwarding.start({ alert: {}, to: ['pagerduty'] });
    world.answers.pagerduty = (message) => (world.taken.length > 0 ? down() : refuseBad(message));
    await world.minute(world.happen('bad'));
    await world.minute(world.happen('web'));
    await world.minutes(60);
    world.answers = {};
    await world.minute();
    expect(world.story.filter((it) => it.includes('web'))).toEqual(['firing web 1', 'resolved web 1']);
  });
});
