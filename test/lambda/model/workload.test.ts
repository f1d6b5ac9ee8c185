import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sqlText } from '../../../lambda/model/sql.js';
import { WORKLOAD, workloadOf } from '../../../lambda/model/workload.js';
import { Database } from '../../../query/engines/duckdb/database.js';
import { all } from '../../support/reader.js';
import { scratchFolder } from '../../support/scratch.js';
import { WORKLOADS } from '../../support/story.js';

test.each(WORKLOADS)('the %s %s belongs to %s', (kind, name, workload) => {
  expect(workloadOf({ kind, name })).toBe(workload);
});

test("a static Pod loses its node's name, also in an Event that has no host", () => {
  expect(workloadOf({ kind: 'Pod', name: 'haproxy-master-0', host: 'master-0' })).toBe('haproxy');
  expect(workloadOf({ kind: 'Pod', name: 'kube-scheduler-master-0', namespace: 'kube-system' })).toBe('kube-scheduler');
});

test("an owner that was looked up loses a run's id, and nothing else", () => {
  const ownedBy = (owner_kind, owner_name) => workloadOf({ kind: 'Pod', name: 'x', owner_kind, owner_name });
  expect([ownedBy('Workflow', 'reindex-hp7kw'), ownedBy('Pod', 'load-oa5lqsaa')]).toEqual(['reindex', 'load']);
  expect([ownedBy('Pod', 'web-1'), ownedBy('Deployment', 'web-x2k8q')]).toEqual(['web-1', 'web-x2k8q']);
});

const part = fc.oneof(
  fc.constantFrom('exec', 'driver', 'pod', 'runner', 'oa5lqsaa', 'broker01', 'a4c123b1612dd272'),
  fc.constantFrom(
    'web',
    'etcd',
    'https',
    '',
    '1',
    '0',
    '07',
    'n1',
    'ip-10-0-1-5',
    'ip-1-2-3-4.ec2.internal',
    '😀',
    '\n',
  ),
  fc.stringMatching(/^[bcx2459]{4,11}$/),
  fc.stringMatching(/^[bcx2459]{5}$/),
  fc.stringMatching(/^[0-9]{1,9}$/),
);
const joined = fc.array(part, { minLength: 1, maxLength: 5 }).map((parts) => parts.join('-'));
const aRecord = fc.record(
  {
    kind: fc.constantFrom(
      'Pod',
      'Pod',
      'Pod',
      'Job',
      'ReplicaSet',
      'DaemonSet',
      'ReplicationController',
      'Service',
      'TaskRun',
    ),
    namespace: fc.constantFrom('shop', 'kube-system'),
    name: fc.oneof(
      joined,
      joined.map((name) => 'a'.repeat(Math.max(0, 63 - [...name].length)) + name),
    ),
    host: part,
    owner_kind: fc.constantFrom(undefined, undefined, 'Pod', 'Workflow'),
    owner_name: fc.oneof(fc.constant(undefined), joined),
  },
  { requiredKeys: ['kind'] },
);

test('SQL and JavaScript give any record the same workload', async () => {
  const records = fc
    .sample(aRecord, 10_000)
    .map((it) => (it.owner_name === undefined ? { ...it, owner_kind: undefined } : it));
  const shape = `'[{"kind":"VARCHAR","namespace":"VARCHAR","name":"VARCHAR","host":"VARCHAR","owner_kind":"VARCHAR","owner_name":"VARCHAR"}]'`;
  const database = await Database.open(scratchFolder());
  const { blocks } = await database.run(`SELECT *, ${WORKLOAD} AS workload
    FROM (SELECT unnest(from_json(${sqlText(JSON.stringify(records))}, ${shape}), recursive := true))`);
  const rows = (await all(blocks)).flat();
  await database.close();

  expect(rows.filter((row, index) => row.workload !== (workloadOf(records[index]) ?? null))).toEqual([]);
  expect(rows.filter(({ name, workload }) => name !== workload).length).toBeGreaterThan(500);
});
