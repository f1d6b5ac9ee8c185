import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import yaml from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { search } from '../../../cli/import/search.js';
import { anEvent } from '../../support/events.js';
import { lines, readEvents, textOf } from '../../support/imports.js';

const json = JSON.stringify;
const EVENTS = ['a', 'b'].map((name) => anEvent(name, { message: `said "{${name}" \\` }));
const [A, B] = EVENTS;
const docker = (it) => json({ log: `${json(it)}\n`, stream: 'stdout' });
const eachLine = (write) => EVENTS.map((it) => `${write(it)}\n`).join('');
const subscription = (it) => json({ messageType: 'DATA_MESSAGE', logEvents: [{ id: '1', message: docker(it) }] });
const insightsRow = (it) => [
  { field: '@timestamp', value: '2026-03-04 10:00:00.000' },
  { field: '@message', value: docker(it) },
];
const gkeEntry = (it) => ({
  jsonPayload: { kind: 'Event', apiVersion: 'v1', ...it },
  resource: { type: 'k8s_pod', labels: { pod_name: 'cart' } },
  logName: 'projects/shop/logs/events',
});
const lokiStream = { stream: { reason: 'BackOff', type: 'Warning' }, values: EVENTS.map((it) => ['17', json(it)]) };

test.each([
  ['filter-log-events', json({ events: EVENTS.map((it) => ({ message: docker(it) })) }, null, 4)],
  ['filter-log-events as text', eachLine((it) => `EVENTS\t1\texporter\t${json(it)}\t1772618400000`)],
  ['Logs Insights', json({ results: EVENTS.map(insightsRow), status: 'Complete' }, null, 4)],
  ["Logs Insights' console", json(EVENTS.map((it) => ({ '@message': { log_processed: it } })))],
  ['a subscription', Buffer.concat(EVENTS.map((it) => gzipSync(subscription(it))))],
  ['a subscription that Firehose zipped again', gzipSync(gzipSync(EVENTS.map(subscription).join('')))],
  ["CloudWatch's export to S3", eachLine((it) => `2026-03-04T10:00:00.000Z ${docker(it)}`)],
  ['Cloud Logging', json(EVENTS.map(gkeEntry), null, 2)],
  ['Cloud Logging as YAML', EVENTS.map((it) => `---\n${yaml.dump(gkeEntry(it))}`).join('')],
  ['Elasticsearch', json({ took: 1, hits: { hits: EVENTS.map((it) => ({ _index: 'kube', _source: it })) } })],
  ['Loki', json({ status: 'success', data: { resultType: 'streams', result: [lokiStream] } })],
  ['logcli', eachLine((it) => `2026-03-04T10:00:00Z {app="exporter", stream="stdout"} ${json(it)}`)],
  ['lines that are JSON strings', eachLine((it) => json(json(it)))],
  ['a value of logfmt', eachLine((it) => `level=info event=${json(json(it))} sink=stdout`)],
  ['a line with other JSON before and after', eachLine((it) => `x {"pod":"a"} ${json(it)} {"ms":3} done`)],
  ['one string with a whole list', json({ stdout: json({ kind: 'List', items: EVENTS }, null, 2) })],
  ['one string with many lines', json({ stdout: lines(EVENTS) })],
  ['a wrapper with a kind and items of its own', json({ kind: 'logging#page', items: EVENTS })],
  ['a wrapper that copies some fields', lines(EVENTS.map((it) => ({ ...it, involvedObject: 'cart', body: it })))],
  ['a line kept as text and parsed', lines(EVENTS.map((it) => ({ parsed: { count: 1, ...it }, log: json(it) })))],
])('Events are found in %s', async (_, content) => {
  const { events, unread } = await readEvents(content);
  expect([events, unread]).toEqual([EVENTS, undefined]);
});

test('an Event is found once, in any nest of objects, lists and strings', () => {
  const key = fc.stringMatching(/^[@_]?x[a-z]{0,6}$/);
  const wrap = fc.oneof(
    fc.tuple(key, fc.jsonValue({ maxDepth: 1 })).map(([name, other]) => (it) => ({ other, [name]: it })),
    fc.jsonValue({ maxDepth: 1 }).map((other) => (it) => [other, it]),
    fc.constantFrom('', 'I0304 10:00:00 sink.go:4] ').map((prefix) => (it) => prefix + json({ line: it })),
  );
  fc.assert(
    fc.property(fc.array(wrap, { maxLength: 7 }), (wraps) => {
      const wrapped = wraps.reduce((it, wrapOnce) => wrapOnce(it), A);
      expect(search(wrapped, 'here').events).toEqual([A]);
    }),
  );
});

describe('no version comes from', () => {
  const pod = { metadata: { name: 'a', annotations: { last: json(B) } }, spec: {} };
  const others = [
    ["a watch's deletion", { type: 'DELETED', object: B }],
    ["a watch's bookmark", { type: 'BOOKMARK', object: { kind: 'Event', metadata: { resourceVersion: '9' } } }],
    ["eventrouter's deletion", { verb: 'DELETED', event: B }],
    ['a deletion that copies some fields', { ...B, involvedObject: 'cart', verb: 'DELETED', event: B }],
    ["eventrouter's old_event", { verb: 'UPDATED', old_event: B }],
    ['an audit record', { kind: 'Event', apiVersion: 'audit.k8s.io/v1', requestObject: B }],
    ['an audit record with no kind', { auditID: '1', requestObject: B }],
    [
      "GKE's audit record",
      { protoPayload: { '@type': 'type.googleapis.com/google.cloud.audit.AuditLog', request: B } },
    ],
    ['an AdmissionReview', { kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1', request: { object: B } }],
    ["another group's Event", { kind: 'Event', apiVersion: 'example.com/v1', metadata: { name: 'a' } }],
    ['a Pod', { kind: 'Pod', apiVersion: 'v1', ...pod }],
    ['Pods with no kind', [pod]],
  ];
  test.each(others)('%s, bare or wrapped', async (_, other) => {
    const { events, skippedLines, unread } = await readEvents(lines([A, other, { hits: [{ line: docker(other) }] }]));
    expect([events, skippedLines, unread]).toEqual([[A], 2, undefined]);
  });

  test("JSON in an Event's message, also in our own record of it", async () => {
    const quoting = anEvent('a', { message: `denied: ${json(B)} and ${json(B).slice(0, 99)}` });
    const { records } = await readEvents(lines([quoting]));
    expect((await readEvents(lines([quoting, ...records]))).events).toEqual([quoting, quoting]);
  });
});

describe('what looks like an Event and cannot be read is told of', () => {
  const flat = { 'involvedObject.name': 'cart', reason: 'BackOff' };
  test.each([
    ['a layout', json({ reason: 'BackOff', type: 'Warning', message: 'Back-off', name: 'cart' })],
    ['flattened fields', json(flat)],
    ['flattened fields beside a kind', json({ ...flat, kind: 'Event', metadata: { name: 'a' } })],
    ['an object as text', json({ ...B, kind: 'Event', involvedObject: json(B.involvedObject) })],
    ['keys and values', json({ key: 'involvedObject', value: { kvlistValue: {} } })],
    ['an object and nothing else', json({ msg: 'sending', involvedObject: B.involvedObject })],
    ['logfmt', 'name=cart kind=Pod reason=BackOff type=Warning count=1 msg="Back-off"'],
    ["Python's print", "{'involved_object': {'name': 'cart'}}"],
    ["Go's print", '&Event{ObjectMeta:{a},InvolvedObject:ObjectReference{Kind:Pod}}'],
    ['CSV', `2026-03-04,"${json(B).replaceAll('"', '""')}"`],
    ['the first few bytes', `2026-03-04T10:00:00Z ${json(B).slice(0, 30)}`],
    ['YAML among JSON', 'involvedObject:'],
  ])('%s', async (_, line) => {
    const { events, unread } = await readEvents(`${json(A)}\n${line}\n${line}\n`);
    expect([events, unread]).toMatchObject([[A], { count: 2, firstLine: 2 }]);
    await expect(readEvents(`{"level":"info"}\n${line}`)).rejects.toThrow(/looks like an Event.*first on line 2/);
  });

  test('beside Events in one document, with its path', async () => {
    const { events, unread } = await readEvents(json({ hits: [{ _source: A }, { _source: flat }] }));
    expect([events, unread]).toEqual([[A], { count: 1, firstLine: 1, firstPath: '.hits[1]._source' }]);
  });

  test("in a container's log within a dump", async () => {
    const log = `==== START logs for container a ====\n${json(B)}\n==== END logs for container a ====\n`;
    expect(await readEvents(`${json(A)}\n${log}`)).toMatchObject({ events: [A], unread: { count: 1, firstLine: 3 } });
  });
});

test.each([
  ['in a wrapper', json({ events: [{ message: json(B).slice(0, 120) }] }), /line 2: \.events\[0\]\.message holds only/],
  ['in a wrapper that is cut', `10:00 ${docker(B).slice(0, 150)}`, /line 2: it holds only a part/],
  ['after a whole one', `10:00 ${json(A)} ${json(B).slice(0, 120)}`, /line 2: it holds only a part/],
  ['that leaves only its old_event', `"count":1},"old_event":${json(B)}}`, /line 2: it holds only a part/],
])('a part of an Event %s fails the file', async (_, line, message) => {
  await expect(readEvents(`${json(A)}\n${line}\n`)).rejects.toThrow(message);
});

test('wherever a line is cut after the start of its metadata, that is told', async () => {
  const [line] = textOf('eventrouter.log').split('\n').slice(2);
  for (let length = line.indexOf('"name"'); length < line.length; length += 7) {
    const isTold = await readEvents(`${json(A)}\n${line.slice(0, length)}\n`).then(
      ({ unread }) => unread?.firstLine === 2,
      ({ message }) => message.includes('line 2'),
    );
    expect([length, isTold]).toEqual([length, true]);
  }
});
