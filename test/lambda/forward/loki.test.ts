// The real forwarder and adapter, in front of a mock of Loki.
import { expect, test } from 'vitest';
import { DAY, formatTime, HOUR, MINUTE } from '../../../lambda/time.js';
import { anEvent } from '../../support/events.js';
import { down, Forwarding, routesOf } from '../../support/fakes/forward.js';
import { opened, recordMessage } from '../../support/messages.js';
import { startLoki } from '../../support/servers/receivers.js';

const pods = (count) => Array.from({ length: count }, (_, index) => `pod${index}`);

/** A log that began `ago`. */
async function setUp(ago) {
  const loki = await startLoki();
  const destination = await opened({ type: 'otlp', url: loki.url, headers: { 'X-Scope-OrgID': 'a' } });
  const send = (message) => destination.send(message);
  const world = new Forwarding({ routes: routesOf({ to: ['otlp'] }), now: Date.now() - ago, answers: { otlp: send } });
  await world.minute();
  return { world, loki, send, names: () => loki.taken.map(({ resource }) => resource['k8s.object.name']) };
}

test('Loki keeps each of the records that share a time and a text, and drops a resend', async () => {
  const { world, send, names } = await setUp(5 * MINUTE);
  world.answers.otlp = async (message) => {
    await send(message);
    return send(message);
  };
  await world.minute(pods(1056).map((pod) => world.happen(pod)));
  expect(names()).toEqual(pods(1056));
});

test('Loki keeps old records that get one time of collection, whose versions lie a million apart', async () => {
  const { loki, send } = await setUp(0);
  const lastTimestamp = formatTime(Date.now() - 2 * HOUR);
  const events = pods(50).map((name, index) => {
    const metadata = { name, resourceVersion: `${4200 + index}000007` };
    return anEvent(name, { metadata, lastTimestamp });
  });
  await send(recordMessage(events));
  expect(loki.taken).toHaveLength(50);
});

test('each replay reaches a Loki that has newer lines, under the same service, and the last hour is not doubled', async () => {
  const { world, loki, names } = await setUp(13 * HOUR);
  for (const pod of pods(4)) await world.collect([world.happen(pod)], 3 * HOUR);
  world.now = Date.now() - 2 * MINUTE;
  await world.minute(world.happen('current'));
  for (const _ of ['first', 'second']) {
    world.now += 1000;
    world.state.items.clear();
    expect((await world.forward({ since: 0 })).otlp).toMatchObject({ state: 'caught-up', records: 5, skipped: 0 });
  }
  expect(names()).toEqual([...pods(4), 'current', ...pods(4), ...pods(4)]);
  expect(new Set(loki.taken.map(({ resource }) => resource['service.name']))).toEqual(new Set(['kube-logbook']));
});

test('a replay of more than Loki keeps skips what is too old, and sends the rest once', async () => {
  const { world, names } = await setUp(10 * DAY + HOUR);
  for (const pod of pods(40)) await world.collect([world.happen(pod, 1, {}, world.now + 6 * HOUR)], 6 * HOUR);
  expect((await world.forward()).otlp).toMatchObject({ state: 'caught-up', skipped: 12, records: 28 });
  expect(names()).toEqual(pods(40).slice(12));
});

test('a record that goes ahead as Loki recovers does not put the backlog out of its reach', async () => {
  const { world, send, names } = await setUp(DAY);
  for (const pod of pods(8)) await world.collect([world.happen(pod)], 2 * HOUR);
  let requests = 0;
  world.answers.otlp = (message) => (requests++ < 5 ? { kind: 'refused', why: 'it answered 400.' } : send(message));
  expect((await world.forward()).otlp).toMatchObject({ state: 'caught-up', skipped: 0 });
  expect(names().sort()).toEqual(pods(8));
});

test('a late record whose reply was lost is kept once', async () => {
  const { world, send, names } = await setUp(DAY);
  world.answers.otlp = async (message) => (await send(message)) && down();
  await world.minute(world.happen('late'));
  world.answers.otlp = send;
  await world.minute();
  expect(names()).toEqual(['late']);
});

test('a line that is over a limit is skipped alone, and those that Loki stored with it are kept once', async () => {
  const { world, send, names } = await setUp(5 * MINUTE);
  const inflate = (line) =>
    line.record.name === 'pod3' ? { ...line, record: { ...line.record, message: 'x'.repeat(300_000) } } : line;
  world.answers.otlp = (message) => send({ ...message, records: message.records.map(inflate) });
  const { otlp } = await world.minute(pods(9).map((pod) => world.happen(pod)));
  expect(otlp).toMatchObject({ state: 'caught-up', records: 8, skipped: 1 });
  expect(names()).toEqual(pods(9).toSpliced(3, 1));
});
