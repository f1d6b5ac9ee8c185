// What one record says beyond its plain columns.

import type { RecordColumns } from './record.js';

const SCHEDULED = /^Successfully assigned [^ ]+ to(?: node)? "?([A-Za-z0-9._-]*[A-Za-z0-9])/;
const PREEMPTED = /^Preempted by .*? on node "?([A-Za-z0-9._-]*[A-Za-z0-9])/s;

/** What `NODE` gives for this record. */
export function nodeOf({
  node_name,
  kind,
  name,
  reason,
  message = '',
  component,
  host,
}: RecordColumns): string | undefined {
  if (node_name !== undefined) return node_name;
  if (kind === 'Node') return name;
  if (reason === 'Scheduled') return SCHEDULED.exec(message)?.[1];
  const preempted = reason === 'Preempted' ? PREEMPTED.exec(message)?.[1] : undefined;
  return preempted ?? (component === 'kubelet' ? host : undefined);
}

export function labelsOf({ labels }: RecordColumns): Map<string, string> {
  return new Map(labels === undefined ? [] : Object.entries(JSON.parse(labels)));
}
