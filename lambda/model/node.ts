// Which node an Event belongs to: the one that it names, else the one that its Pod was on.

import type { RecordColumns } from './record.js';
import { RECORD_TIME, sqlList } from './sql.js';
import { sqlNamedAfter } from './workload.js';

/** How far back a Pod's node, and an Event's previous version, are looked for. */
export const LOOK_BACK_DAYS = 30;

const after = (words: string): string =>
  `nullif(regexp_extract(message, '${words} "?([A-Za-z0-9._-]*[A-Za-z0-9])', 1), '')`;

/** What one record says by itself. */
export const NODE = `CASE
    WHEN node_name IS NOT NULL THEN node_name
    WHEN kind = 'Node' THEN name
    WHEN reason = 'Scheduled' THEN ${after('^Successfully assigned [^ ]+ to(?: node)?')}
    WHEN reason = 'Preempted' AND message LIKE 'Preempted by % on node %' THEN ${after(' on node')}
    WHEN component = 'kubelet' THEN host
  END`;

/**
 * One row for each Pod that has borne a name: a StatefulSet's comes back with a new uid, perhaps on another node. A
 * record that names a node and no uid is a row of its own, and speaks for the Pod that is seen next. A static Pod has
 * one uid for the kubelet and another for the controllers.
 */
function sqlLives(history: string): string {
  const inTurn = '(PARTITION BY cluster, namespace, name ORDER BY began, object_uid NULLS FIRST, node)';
  return `SELECT cluster AS pod_cluster, namespace AS pod_namespace, name AS pod_name, object_uid AS pod_uid, began,
      lag(began) OVER ${inTurn} IS NULL AS is_first,
      lead(began) OVER ${inTurn} AS replaced,
      coalesce(
        node,
        max(CASE WHEN ${sqlNamedAfter('node')} THEN node END)
          OVER (PARTITION BY cluster, namespace, name),
        CASE WHEN lag(object_uid) OVER ${inTurn} IS NULL THEN lag(node) OVER ${inTurn} END
      ) AS pod_node
    FROM (
      SELECT cluster, namespace, name, object_uid, max(node) AS node,
        min(CASE WHEN object_uid IS NOT NULL AND first_seen < last_seen THEN first_seen ELSE ${RECORD_TIME} END) AS began
      FROM ${history}
      WHERE kind = 'Pod' AND (object_uid IS NOT NULL OR node IS NOT NULL)
      GROUP BY cluster, namespace, name, object_uid, CASE WHEN object_uid IS NULL THEN ${RECORD_TIME} END
    ) AS pods`;
}

/**
 * A SELECT of these columns of `source`, in which a Pod's Event that names no node has its Pod's, as `history` tells.
 * Both have the columns of `events`. An Event with no uid, such as an eviction, is about the Pod that had the name
 * then. At a tie that is the older one: its end is what makes room for the next.
 */
export function sqlPlaced(columns: readonly string[], source: string, history: string): string {
  return `SELECT ${columns.map((it) => (it === 'node' ? 'coalesce(node, pod_node) AS node' : it)).join(', ')}
  FROM ${source}
  LEFT JOIN (
    ${sqlLives(history)}
  ) AS lives
    ON cluster = pod_cluster AND coalesce(namespace, '') = coalesce(pod_namespace, '') AND name = pod_name
    AND kind = 'Pod' AND CASE
      WHEN object_uid IS NOT NULL THEN object_uid = pod_uid
      ELSE (${RECORD_TIME} > began OR ${RECORD_TIME} = began AND is_first)
        AND (${RECORD_TIME} <= replaced OR replaced IS NULL)
    END`;
}

/** What schedulers and autoscalers say of a Pod that waits for a node. */
const PENDING_REASONS = ['FailedScheduling', 'Scheduling', 'Nominated', 'TriggeredScaleUp', 'NotTriggerScaleUp'];

/** On the rows of `sqlPlaced`: the Event may belong to any node's story. */
export const IS_UNPLACED = `kind = 'Pod' AND node IS NULL AND coalesce(reason, '') NOT IN ${sqlList(PENDING_REASONS)}`;

const SCHEDULED = /^Successfully assigned [^ ]+ to(?: node)? "?([A-Za-z0-9._-]*[A-Za-z0-9])/;
const PREEMPTED = /^Preempted by .*? on node "?([A-Za-z0-9._-]*[A-Za-z0-9])/s;

/** What `NODE` gives for this record. */
export function nodeOf(record: RecordColumns): string | undefined {
  const { node_name, kind, name, reason, message = '', component, host } = record;
  if (node_name !== undefined) return node_name;
  if (kind === 'Node') return name;
  if (reason === 'Scheduled') return SCHEDULED.exec(message)?.[1];
  const preempted = reason === 'Preempted' ? PREEMPTED.exec(message)?.[1] : undefined;
  return preempted ?? (component === 'kubelet' ? host : undefined);
}
