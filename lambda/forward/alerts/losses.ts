// Which nodes are lost, and which trouble that explains.

import { HARM, type KnownEvent } from '../../model/known-events.js';
import { DRAINABLE } from '../../model/planned.js';
import { type RecordColumns, recordTime } from '../../model/record.js';
import { isTrouble, JUST_BEFORE, knownOf } from '../../model/trouble.js';
import { workloadOf } from '../../model/workload.js';
import { DAY, MINUTE } from '../../time.js';

export interface Loss {
  node: string;
  at: number;
  /** The node's own record, while its loss is taken for the end of a drain. */
  planned?: RecordColumns;
  hasPods?: boolean;
}

/** The reason of a lost node's Event, and of its Pods'. */
export const NODE_LOST = 'NodeNotReady';

/** The controller marks a node's Pods just after the node, and names no node. */
const MARKED_WITHIN = 2 * MINUTE;

const BLOCKS = knownOf({ kind: 'Node', reason: NODE_LOST }).blocks as RegExp;
const IS_DRAINABLE = new RegExp(`^${DRAINABLE}$`);

/** A Pod that is still there shows that its node was only cordoned. */
export function isDrainable(record: RecordColumns): boolean {
  return record.kind === 'Pod' && IS_DRAINABLE.test(record.name?.slice(workloadOf(record)?.length) ?? '');
}

/** Of one cluster. Times are by the collector's clock. */
export class Losses {
  /** The latest last. */
  all: Loss[];

  constructor(all: Loss[] = []) {
    this.all = all;
  }

  forget(now: number): void {
    this.all = this.all.filter(({ at }) => now - at <= DAY);
  }

  /** Takes a record about a Node. */
  note(record: RecordColumns, known: KnownEvent, at: number, isStopping: boolean): void {
    const isLost = known.harm === HARM.nodeLost;
    if (isLost || known.removes || record.reason === 'NodeReady')
      this.all = this.all.filter(({ node }) => node !== record.name);
    if (isLost) this.all.push({ node: record.name ?? '', at, planned: isStopping ? record : undefined });
  }

  /**
   * For the loss itself, and for a Pod's trouble that began with it: on that node, or waiting for one. `node` is the
   * Pod's, where that is known. Several are a guess.
   */
  explaining(record: RecordColumns, at: number, node: string | undefined): Loss[] {
    if (this.all.length === 0) return [];
    const isLoss = record.reason === NODE_LOST;
    if (!isLoss && (record.kind !== 'Pod' || !isTrouble(record))) return [];
    const own = this.all.filter((it) => it.node === node);
    if (isLoss) return node === undefined ? this.#justLost(at) : own;

    const isWaiting = node === undefined && record.reason === 'FailedScheduling' && BLOCKS.test(record.message ?? '');
    const suspects = isWaiting ? this.all.slice(-1).filter((it) => at - it.at <= JUST_BEFORE) : own;
    const began = at - (recordTime(record) - Date.parse(record.first_seen ?? ''));
    return suspects.filter((it) => !it.planned && began >= it.at);
  }

  /** The latest, and those lost just before it of which no Pod has been told. */
  #justLost(at: number): Loss[] {
    const recent = this.all.filter((it) => at - it.at <= MARKED_WITHIN);
    return recent.filter((it, index) => index === recent.length - 1 || !it.hasPods);
  }
}
