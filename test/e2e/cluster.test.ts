// needs: kubernetes
import { buffer } from 'node:stream/consumers';
import { beforeEach, describe, expect, test } from 'vitest';
import { anEvent, CASES, versionsOf } from '../support/events.js';
import { Cluster } from '../support/servers/kubernetes.js';
import { answer, isLaterPage, isList, reset, startRelay, strike } from '../support/servers/relay.js';
import { sourceFor } from '../support/source.js';
import { forSuite } from '../support/suite.js';
import { World } from '../support/world.js';

const cluster = await forSuite(Cluster.start());
beforeEach(() => cluster.clear());

async function through(fault, limits = {}) {
  const { url } = await startRelay(cluster, fault);
  return sourceFor(cluster.kubeconfigText(undefined, { server: url }), limits);
}
const newWorld = async () => new World({ source: await sourceFor(cluster.kubeconfigText()) });

async function recordOf(event) {
  const posted = await cluster.post(event);
  const world = await newWorld();
  await world.run();
  expect(world.records).toHaveLength(1);
  return { record: world.records[0], posted };
}

describe('what an Event becomes', () => {
  test.each(CASES)('$about', async ({ event, record: expected, nowhere }) => {
    const { record } = await recordOf(event);
    for (const [field, value] of Object.entries(expected)) expect(record[field], field).toBe(value ?? undefined);
    if (nowhere) expect(JSON.stringify(record)).not.toContain(nowhere);
  });

  test('a 1 MB message with an emoji across the limit is cut and well-formed, and whole in raw', async () => {
    const message = `${'a'.repeat(8191)}😀${'b'.repeat(1_000_000)}`;
    const { record } = await recordOf(anEvent('long', { message }));
    expect(record.message).toBe(`${'a'.repeat(8191)}\ufffd`);
    expect(JSON.parse(record.raw).message === message).toBe(true);
  });

  test('with no time field, both times are the creationTimestamp', async () => {
    const { record, posted } = await recordOf(anEvent('timeless', { firstTimestamp: null, lastTimestamp: null }));
    const created = new Date(posted.metadata.creationTimestamp).toISOString();
    expect(record).toMatchObject({ first_seen: created, last_seen: created });
  });

  test('an odd name and a NUL are kept', async () => {
    const { record } = await recordOf(anEvent('Odd Name:é..x', { message: 'a\0b', count: -5 }));
    expect(record).toMatchObject({ event_name: 'Odd Name:é..x', message: 'a\0b', count: 1 });
  });
});

describe('what the cluster does', () => {
  test('a count that goes from 1 to 2 is a second record, and listing again adds none', async () => {
    const world = await newWorld();
    await cluster.create('a');
    await world.run();
    await cluster.rewrite('a', { count: 2 });
    await world.run();
    world.source = await sourceFor(cluster.kubeconfigText());
    await world.run();
    expect(world.records).toMatchObject([
      { count: 1, origin: 'initial' },
      { count: 2, origin: 'watch' },
    ]);
  });

  test('with startFrom now, an older Event is archived only once it is rewritten', async () => {
    const world = await newWorld();
    await Promise.all([cluster.create('a'), cluster.create('b')]);
    expect(await world.run({ startFrom: 'now' })).toMatchObject({ archived: 0, initialSync: true });
    const rewritten = await cluster.rewrite('a', { count: 2 });
    await world.run({ startFrom: 'now' });
    expect(versionsOf(world.records)).toEqual(versionsOf([rewritten]));
  });

  test('an Event that arrives with a time an hour old is archived', async () => {
    const world = await newWorld();
    await world.run();
    const old = '2026-03-04T09:00:00Z';
    await cluster.create('late', { firstTimestamp: old, lastTimestamp: old });
    await world.run();
    expect(world.records).toMatchObject([{ event_name: 'late', last_seen: '2026-03-04T09:00:00.000Z' }]);
  });
});

describe('what the way to it does', () => {
  const cutOff = async ({ forward, response }) => response.end((await buffer(await forward())).subarray(0, -20));
  const faults = [
    ['an empty 200', isList, answer(200)],
    ['a 200 that is no list', isLaterPage, answer(200, '{"kind":"Status","metadata":{}}')],
    ['a cut-off 200 on page 2', isLaterPage, cutOff],
    [
      'a cut-off gzip',
      isList,
      answer(200, Buffer.from([31, 139, 8, 0, 0, 0, 0, 0, 0, 3]), { 'Content-Encoding': 'gzip' }),
    ],
    ['a reset on page 2', isLaterPage, reset],
    ['a 503', isList, answer(503, 'upstream unavailable')],
    ['a 410 that offers no token', isLaterPage, answer(410, '{"kind":"Status","metadata":{}}')],
  ];
  const relayReply = async ({ forward, response }) => {
    const reply = await forward();
    response.writeHead(reply.statusCode).end(await buffer(reply));
  };

  /** A world with one run behind it, five new Events, and this fault on the way to them. */
  async function facing(fault, limits?, fields = {}) {
    const world = await newWorld();
    await world.run();
    const events = await Promise.all([...'abcde'].map((name) => cluster.create(name, fields)));
    world.source = await through(fault, limits);
    return { world, events, before: world.checkpoint };
  }

  test.each(faults)('after %s, the run tries again and stores each version once', async (_, matches, act) => {
    const { world, events } = await facing(strike(matches, act, 2));
    expect(await world.run()).toMatchObject({ seen: 5, archived: 5 });
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });

  test.each(faults)('with %s every time, the run fails and moves nothing', async (_, matches, act) => {
    const { world, before } = await facing(strike(matches, act, 99));
    await expect(world.run()).rejects.toThrow(/^prod: .*[Cc]heck/);
    expect([world.checkpoint, world.records]).toEqual([before, []]);
  });

  test('a list whose token expires at every page goes on with the one that is offered', async () => {
    const compacted = (it) => cluster.compact().then(() => relayReply(it));
    const { world, events } = await facing(strike(isLaterPage, compacted, 99));
    expect(await world.run()).toMatchObject({ seen: 5, archived: 5 });
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });

  test('a 429 is waited out for as long as Retry-After says', async () => {
    let opensAt = 0;
    const { world } = await facing(({ response }) => {
      opensAt ||= Date.now() + 950;
      return Date.now() < opensAt && response.writeHead(429, { 'Retry-After': '1' }).end('Too many requests');
    });
    expect(await world.run()).toMatchObject({ archived: 5 });
  });

  test('a reply that stalls meets its deadline', async () => {
    const stall = ({ response }) => response.writeHead(200).write('{"kind":');
    const { world, before } = await facing(strike(isList, stall), { requestMs: 1000 });
    await expect(world.run()).rejects.toThrow(/did not finish its reply within 1s/);
    expect(world.checkpoint).toEqual(before);
  });

  test("an error page that echoes the request does not get the token into the run's message", async () => {
    const { world } = await facing(strike(isList, (it) => answer(400, `Bad: ${it.headers.authorization}`)(it)));
    await expect(world.run()).rejects.toThrow('answered 400 when asked to list Events: "Bad: Bearer [redacted]"');
  });

  test('a page that is too large, though zipped small, is asked for again in smaller ones', async () => {
    const limits = { pageSize: 5000, maxPageBytes: 500_000 };
    const { world, events } = await facing(undefined, limits, { message: 'x'.repeat(200_000) });
    await world.run();
    expect(versionsOf(world.records)).toEqual(versionsOf(events));
  });
});
