import { describe, expect, test } from 'vitest';
import { ENRICHED_COLUMNS, RECORD_COLUMNS } from '../../../lambda/model/columns.js';
import { toLine, toRecord } from '../../../lambda/model/record.js';
import { formatDuration, normalizeTime, parseDuration } from '../../../lambda/time.js';
import { anEvent, RECORDING } from '../../support/events.js';

const provenance = { cluster: 'prod', origin: 'list', collectedAt: '2026-12-25T05:00:00.000Z', batch: 7 };
const lineOf = (event) => JSON.parse(toLine(toRecord(event, provenance)));

test("a controller's Event becomes this line", () => {
  const { object } = RECORDING[0];
  const { raw, ...fields } = lineOf(object);
  expect(fields).toEqual({
    format: 1,
    cluster: 'prod',
    last_seen: '2026-12-25T04:45:41.000Z',
    first_seen: '2026-12-25T04:45:41.000Z',
    count: 1,
    type: 'Normal',
    reason: 'ScalingReplicaSet',
    message: 'Scaled up replica set web-64c966cf88 from 0 to 3',
    namespace: 'shop',
    kind: 'Deployment',
    name: 'web',
    api_version: 'apps/v1',
    object_uid: '31d12f81-c842-432c-86a9-e745b8056ac0',
    component: 'deployment-controller',
    event_name: 'web.18f465ac24c49822',
    uid: '93044003-5b5a-45cd-b559-36376e62a9da',
    resource_version: '228',
    origin: 'list',
    collected_at: '2026-12-25T05:00:00.000Z',
    batch: 7,
  });
  const { managedFields, ...metadata } = object.metadata;
  expect(managedFields).toBeDefined();
  expect(JSON.parse(raw)).toEqual({ ...object, metadata });
});

test("a record's fields are the columns, in their order", () => {
  const addedLater = ['redacted', ...ENRICHED_COLUMNS.map(({ name }) => name)];
  const columns = RECORD_COLUMNS.map(({ name }) => name).filter((name) => !addedLater.includes(name));
  expect(Object.keys(toRecord({}, provenance))).toEqual(columns);
});

test('a time that does not parse gives way to the next', () => {
  const line = lineOf(
    anEvent('a', { lastTimestamp: 'yesterday', firstTimestamp: 5, eventTime: '2026-01-02T03:04:05Z' }),
  );
  expect(line).toMatchObject({ last_seen: '2026-01-02T03:04:05.000Z', first_seen: '2026-01-02T03:04:05.000Z' });
});

test.each(['0001-01-01T00:00:00Z', '0001-01-01T00:00:00.000000Z', '0001-01-01T00:53:28+00:53'])(
  "Go's zero time, %s, is no time in any field",
  (zero) => {
    const times = { firstTimestamp: zero, lastTimestamp: zero, eventTime: zero, series: { lastObservedTime: zero } };
    const created = '2026-12-20T10:00:00.000Z';
    const line = lineOf(anEvent('a', { ...times, metadata: { creationTimestamp: created } }));
    expect(line).toMatchObject({ first_seen: created, last_seen: created });
    expect(lineOf(anEvent('a', { ...times, metadata: { creationTimestamp: zero } }))).not.toHaveProperty('last_seen');
  },
);

test("a series that was never set does not hide the Event's count", () => {
  expect(lineOf(anEvent('a', { count: 5, series: { count: 0 } })).count).toBe(5);
});

test.each([-5, 0, 1.5, '3', null, 1e300])('a count of %s is 1', (count) => {
  expect(lineOf(anEvent('a', { count })).count).toBe(1);
});

describe('times', () => {
  test.each([
    ['2026-03-04T23:59:59.999999999Z', '2026-03-04T23:59:59.999Z'],
    ['2026-03-04T10:00:00.5Z', '2026-03-04T10:00:00.500Z'],
    ['2026-03-04T01:00:00+05:30', '2026-03-03T19:30:00.000Z'],
    ['2024-02-29T00:00:00Z', '2024-02-29T00:00:00.000Z'],
    ['0001-01-01T00:00:00Z', '0001-01-01T00:00:00.000Z'],
    ['9999-12-31T23:59:59Z', '9999-12-31T23:59:59.000Z'],
    ['2026-02-29T00:00:00Z', undefined],
    ['2026-03-04T24:00:00Z', undefined],
    ['2026-03-04T10:00:00+99:00', undefined],
    ['2026-03-04T10:00:00', undefined],
    ['0000-12-31T00:00:00Z', undefined],
    ['0001-01-01T00:00:00+01:00', undefined],
    ['9999-12-31T23:59:59-01:00', undefined],
  ])('%s is stored as %s', (given, stored) => expect(normalizeTime(given)).toBe(stored));

  test.each([
    ['90s', 90_000, '1m30s'],
    ['1h0m0s', 3_600_000, '1h'],
    ['1.5d', 129_600_000, '1d12h'],
    ['1w', 604_800_000, '7d'],
  ])('the duration %s is %i ms', (text, ms, shown) => {
    expect([parseDuration(text), formatDuration(ms)]).toEqual([ms, shown]);
  });

  test.each(['', '5', '5ms', '-1m', '1 h', '1y'])('"%s" is no duration', (text) => {
    expect(parseDuration(text)).toBeUndefined();
  });
});
