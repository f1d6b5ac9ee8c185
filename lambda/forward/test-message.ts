import { lineOf } from '../log/record-lines.js';
import { toRecord } from '../model/record.js';
import { formatTime } from '../time.js';
import { type Alert, hashOf, type Message, messageId } from './destination.js';
import type { Target } from './routes/compile.js';

const NAME = 'kube-logbook-test';
const TEXT = 'This is a test from "kube-logbook forward --test". Nothing is wrong.';

/** A message of the kind that the destination's routes send it. */
export function testMessage({ name, traits, hasAlerts, recordRoutes }: Target, cluster: string, now: number): Message {
  const timestamp = formatTime(now);
  const envelope = { id: messageId([NAME, name, now]), timestamp, cluster, route: NAME, isTest: true };
  if (!traits.alerts || (!hasAlerts && recordRoutes.length > 0)) {
    const event = {
      metadata: { name: NAME, namespace: 'default', creationTimestamp: timestamp },
      involvedObject: { kind: 'Pod', namespace: 'default', name: NAME },
      type: 'Normal',
      reason: 'Test',
      message: TEXT,
      source: { component: 'kube-logbook' },
    };
    return {
      ...envelope,
      kind: 'records',
      sequence: NAME,
      records: [{ ...lineOf(toRecord(event, { cluster, origin: 'list', collectedAt: timestamp })), occurrences: 1 }],
    };
  }
  const alert: Alert = {
    key: hashOf([NAME, now]),
    status: 'firing',
    route: NAME,
    severity: 'info',
    cluster,
    occurrences: 1,
    group: { namespace: 'default', reason: 'Test', workload: NAME },
    latest: { message: TEXT },
    firstSeen: timestamp,
    lastSeen: timestamp,
    at: timestamp,
  };
  return { ...envelope, kind: 'alerts', alerts: [alert] };
}
