import { expect, test } from 'vitest';
import { errorOf } from '../../../cli/doctor/deployed/runs.js';

const REPORT = 'REPORT RequestId: 0a1b\tDuration: 81.40 ms\tBilled Duration: 82 ms\tMemory Size: 1024 MB\t';
const thrown = '2026-12-25T03:00:00.000Z\t0a1b\tERROR\tInvoke Error \t{"errorType":"TypeError","errorMessage":"a bug"}';

test.each([
  [['{"archived":1}', '{"errors":[]}', '{"message":"Error: \\tInvoke Error {}"}', REPORT], undefined],
  [['{"error":"prod: 403"}', thrown, REPORT], 'prod: 403'],
  [['{"errors":["a batch is damaged"]}', REPORT], 'a batch is damaged'],
  [[thrown, REPORT], 'a bug'],
  [[`${REPORT}Status: error\tError Type: Runtime.OutOfMemory`], 'it ran out of memory. Raise memoryMb.'],
  [[`${REPORT}Status: error\tError Type: Runtime.ExitError`], 'Lambda reports Runtime.ExitError. The log has more.'],
])("%#: a run's error is the job's own words, and else Lambda's", (lines, error) => {
  expect(errorOf(lines, 'collect')).toBe(error);
});

test("a delivery that failed is its run's error, and each job has its own fix for a timeout", () => {
  const deliveries = [
    { cluster: 'prod', destination: 'loki', state: 'caught-up' },
    { cluster: 'prod', destination: 'hook', state: 'failed', error: 'it answered 403' },
  ];
  expect(errorOf([JSON.stringify({ deliveries, errors: [] }), 'REPORT'], 'forward')).toBe(
    'prod to hook: it answered 403',
  );
  expect(errorOf(['REPORT Status: timeout'], 'forward')).toContain('routesMemoryMb');
  expect(errorOf(['REPORT Status: timeout'], 'compact')).toContain('kube-logbook compact');
});
