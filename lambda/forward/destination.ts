// The port behind which every destination stands, and what goes through it.

import { createHash } from 'node:crypto';
import type { RecordLine } from '../log/record-lines.js';

export const SEVERITIES = ['critical', 'error', 'warning', 'info'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** What is said about one group at one moment. All but `route`, `cluster` and the numbers is untrusted text. */
export interface Alert {
  /** The same for all that is ever said about this group of this route and cluster. */
  key: string;
  status: 'firing' | 'resolved';
  route: string;
  severity: Severity;
  cluster: string;
  /** The fields of `groupBy` that have a value. */
  group: Record<string, string>;
  occurrences: number;
  firstSeen: string;
  lastSeen: string;
  latest: Latest;
  /** When it came to be so. */
  at: string;
  /** The group has been firing since an earlier alert. */
  isReminder?: boolean;
  /** It ends because its route was edited or removed, and the trouble may go on. */
  routeChanged?: boolean;
  /** It ends because a day has gone by with no news of what only another Event can end. */
  expired?: boolean;
  /** The reason of the Event that showed it to be over. */
  endedBy?: string;
  /** It was over by the time that it was sent. */
  late?: boolean;
  /** Those on a lost node, as in `shop/web`. */
  workloads?: string[];
  /** From the routes file, and so trusted. */
  runbook?: string;
  /** How many groups it stands for, where they fired at once. */
  groups?: number;
}

/** Of the newest of a group's records that tell most. */
export interface Latest {
  message?: string;
  /** As in `Pod/web-0`. */
  object?: string;
  /** Likewise, where it was looked up. */
  owner?: string;
  exitReason?: string;
  exitCode?: number;
}

interface Envelope {
  /** Every retry repeats it. It holds only letters, digits and an underscore. */
  id: string;
  timestamp: string;
  cluster: string;
  route: string;
  isTest?: boolean;
}

export type AlertMessage = Envelope & { kind: 'alerts'; alerts: [Alert, ...Alert[]] };
export type RecordMessage = Envelope & {
  kind: 'records';
  /** For a log store, each has what it adds to its Event's previous version. */
  records: (RecordLine & { occurrences?: number })[];
  /** Messages that share it come in the log's order. A replay of the same records has another. */
  sequence: string;
};
export type Message = AlertMessage | RecordMessage;

/** Either the message is bad, or the destination is broken. */
export interface Refusal {
  kind: 'refused';
  why: string;
  /**
   * `in-part`: it has kept some of the records, so none is sent again. `out-of-range`: they are too old or too new for
   * it, and so would be the message's halves.
   */
  as?: 'in-part' | 'out-of-range';
}

/** No `why` holds a URL, a key or a header's value. */
export type Outcome =
  | { kind: 'sent' }
  | Refusal
  /** The destination is down, busy or wrongly set up. The message must wait for it. */
  | { kind: 'failed'; why: string; mayHaveArrived?: boolean; retryAfterMs?: number };

export interface Destination<Taken extends Message = Message> {
  /** It answers within `SEND_TIMEOUT_MS`. */
  send(message: Taken): Promise<Outcome>;
  close(): void;
}

export const SEND_TIMEOUT_MS = 15_000;

/** An alert as programs get it: a webhook's `data`, and an item of a backtest. */
export interface AlertData
  extends Pick<Alert, 'route' | 'status' | 'cluster' | 'occurrences' | 'firstSeen' | 'lastSeen'>,
    Pick<Alert, 'routeChanged' | 'expired' | 'late' | 'workloads' | 'runbook'>,
    Pick<Latest, 'exitReason' | 'exitCode'> {
  namespace: string | null;
  workload: string | null;
  reason: string | null;
  message: string | null;
  /** The group's other fields, where `groupBy` names any. */
  group?: Record<string, string>;
}

export function alertData(alert: Alert): AlertData {
  const { route, status, cluster, occurrences, firstSeen, lastSeen } = alert;
  const { namespace = null, workload = null, reason = null, ...others } = alert.group;
  const { message = null, exitReason, exitCode } = alert.latest;
  return {
    route,
    status,
    cluster,
    namespace,
    workload,
    reason,
    occurrences,
    message,
    firstSeen,
    lastSeen,
    ...(exitReason !== undefined && { exitReason }),
    ...(exitCode !== undefined && { exitCode }),
    ...(alert.routeChanged && { routeChanged: true }),
    ...(alert.expired && { expired: true }),
    ...(alert.late && { late: true }),
    ...(alert.workloads && { workloads: alert.workloads }),
    ...(alert.runbook !== undefined && { runbook: alert.runbook }),
    ...(Object.keys(others).length > 0 && { group: others }),
  };
}

/** 128 bits, in hex. */
export function hashOf(parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}

/** It depends only on what the message is about, so every retry, by any run, repeats it. */
export function messageId(parts: unknown[]): string {
  return `msg_${hashOf(parts)}`;
}
