// The fields by which routes match and group records.

import { nodeOf } from '../../model/node.js';
import { labelsOf, type RecordColumns } from '../../model/record.js';
import { workloadOf } from '../../model/workload.js';

export const LABEL_PREFIX = 'labels.';

export const GROUP_FIELDS = ['cluster', 'namespace', 'workload', 'reason', 'node', 'kind', 'name', 'type', 'component'];

export type Reader = (record: RecordColumns) => string | undefined;

/** `field` is a text column of a record, `workload`, `node`, or `labels.` and a key. */
export function readerOf(field: string): Reader {
  if (field === 'workload') return workloadOf;
  if (field === 'node') return nodeOf;
  if (!field.startsWith(LABEL_PREFIX)) return (record) => record[field as 'reason'];
  const key = field.slice(LABEL_PREFIX.length);
  return (record) => labelsOf(record).get(key);
}
