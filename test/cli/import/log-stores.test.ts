import { expect, test } from 'vitest';
import { anEvent } from '../../support/events.js';
import { importText, lines, readEvents } from '../../support/imports.js';

test.each([
  ['Pod', 'shop'],
  ['Node', undefined],
])("Beats' Event about a %s keeps its times and its namespace", async (kind, namespace) => {
  const event = {
    count: 9,
    reason: 'BackOff',
    timestamp: { first_occurrence: '2026-12-24T01:00:00Z', last_occurrence: '2026-12-24T03:00:00Z' },
    metadata: { name: 'a.1', namespace: 'shop', uid: 'e', resource_version: '5' },
    involved_object: { kind, name: 'a' },
  };
  const [record] = (await readEvents(lines([{ kubernetes: { event } }]))).records;
  expect(record).toMatchObject({
    namespace,
    first_seen: '2026-12-24T01:00:00.000Z',
    last_seen: '2026-12-24T03:00:00.000Z',
  });
});

test("a row of Azure's table is told of, and the body of Google's audit record is no version", async () => {
  const azure = { ObjectKind: 'Pod', Name: 'web-0', Reason: 'BackOff', Message: 'x', KubeEventType: 'Warning' };
  const audit = { protoPayload: { methodName: 'io.k8s.core.v1.events.create', request: anEvent('refused') } };
  const { records, unread } = await readEvents(lines([anEvent('real'), azure, audit]));
  expect([records.map(({ event_name }) => event_name), unread]).toEqual([['real'], expect.anything()]);
});

test('Events with no time are told of', async () => {
  const { stderr } = await importText(lines([anEvent('a', { firstTimestamp: null, lastTimestamp: null })]));
  expect(stderr).toContain('no time was found in 1 Event');
});
