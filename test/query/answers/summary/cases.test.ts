// slow: it opens an archive for each case
// Incidents in the shape of public bug reports. What is expected of each is model-labelled.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readerOf } from '../../../support/reader.js';

const at = (clock) => new Date(`2026-12-20T${clock}:00Z`);

async function findingsOf(name, [since, until] = ['09:50', '10:20'], options = {}) {
  const lines = readFileSync(`test/fixtures/incidents/${name}.ndjson`, 'utf8').trim().split('\n');
  const events = lines.map((line) => JSON.parse(line));
  return (await (await readerOf(events, { since: at(since), until: at(until) })).summary(options)).findings;
}

const AN_HOUR = [['10:00', '11:00'], { baseline: '6h' }];

test('the runs of Spark, Airflow, Tekton, Argo and a runner are each one workload, and usual', async () => {
  const findings = await findingsOf('run-names', ...AN_HOUR);
  expect(findings.map(({ workload, status, occurrences }) => `${workload} ${status} ${occurrences}`).sort()).toEqual(
    ['billing-load-rows', 'ledger-etl', 'linux-big', 'reindex', 'release-run'].map((it) => `${it} usual 1`),
  );
});

test("a new node's warning is usual where other nodes had it", async () => {
  const findings = await findingsOf('passing-nodes', ...AN_HOUR);
  expect(findings.map(({ reason, status }) => `${reason} ${status}`)).toEqual([
    'FailedMount new',
    ...Array(3).fill('InvalidDiskCapacity usual'),
  ]);
});

test.each([
  ['evicted-before', { reason: 'EvictedByVPA', name: 'tsdb-writer-6c8d9f7b55-hnwdn' }],
  ['spot-notice', { kind: 'Node', name: 'ip-10-50-192-15.ec2.internal', reason: 'SpotInterruption' }],
  ['operator-before', { kind: 'Cluster', reason: 'FailoverTarget' }],
])('in %s, the finding has its lead', async (name, lead) => {
  expect(await findingsOf(name)).toMatchObject([{ before: expect.arrayContaining([expect.objectContaining(lead)]) }]);
});

test('a Pod that waits for a failed launch is one incident with it', async () => {
  expect(await findingsOf('pending-before')).toMatchObject([
    { workload: 'gpu-l4', incident: 1 },
    { workload: 'ranker', incident: 1, before: [{ kind: 'NodeClaim', reason: 'InsufficientCapacityError' }] },
  ]);
});

test('a failed pull shows the message that names the cause, and its back-off belongs to it', async () => {
  const [failed, backOff] = await findingsOf('image-pull');
  expect(failed).toMatchObject({
    reason: 'Failed',
    objects: 1,
    message: expect.stringMatching(/web:4\.1\.O.*not found/),
  });
  expect(failed.messages.map(({ occurrences }) => occurrences)).toEqual([4, 5, 4]);
  expect(backOff).toMatchObject({ reason: 'BackOff', incident: failed.incident });
});

test('what is stuck comes before what recovered', async () => {
  const findings = await findingsOf('stuck-below-recovered', ['09:55', '10:04'], { baseline: '5h' });
  expect(findings[0].workload).toBe('catalog');
  expect(findings.map(({ state }) => state)).toEqual(['ongoing', ...Array(7).fill('recovered')]);
});

test('a Node has no namespace', async () => {
  expect(await findingsOf('node-in-default')).toMatchObject([{ namespace: null }]);
});

test('a node that had recovered before the workload came to it is no lead', async () => {
  expect(await findingsOf('false-lead', ['09:30', '10:10'])).toMatchObject([{ reason: 'FailedCreate', before: [] }]);
});

test('an aborted canary and its failed analysis follow the rollout, and not each other', async () => {
  const finding = { workload: 'checkout', incident: 1, before: [{ reason: 'RolloutUpdated' }] };
  expect(await findingsOf('canary-abort')).toMatchObject([finding, finding]);
});

test('a healthy rollout, whose stopped Pods fail their probes, has no finding', async () => {
  expect(await findingsOf('probe-after-killing')).toEqual([]);
});
