// The report's page reads these too, so this file imports nothing that needs Node's types.

import type { Status } from '../../../lambda/model/status.js';

export type { Status };

/** The trouble of one workload that have one reason. */
export interface Finding {
  cluster: string;
  namespace: string | null;
  workload: string | null;
  reason: string | null;
  status: Status;
  /** As of the range's end. `recovered`: a later Event ended it, or its object is gone. `quiet`: it just stopped. */
  state: 'ongoing' | 'quiet' | 'recovered';
  /** The same for the findings that have one cause. The first of them is nearest to it. */
  incident: number;
  /** How many Pods or other objects it touched. */
  objects: number;
  /** Of a count that built up across an end of the range, only the range's share. 0 for what lasts in silence. */
  occurrences: number;
  /** What the baseline's rate would give in the range. Null where the status is `unknown`. */
  usual: number | null;
  /** The first and the last occurrence within the range. */
  firstSeen: string;
  lastSeen: string;
  /** The one that tells most. */
  message: string | null;
  /** One real example for each shape of message, which is its text with the ids, addresses and numbers masked. */
  messages: { message: string | null; occurrences: number }[];
  /** What changed in the half hour before it began, oldest first. Empty for what is `usual`. */
  before: Pick<ClusterChange, 'time' | 'kind' | 'name' | 'reason' | 'message'>[];
  /** Each other sharp rise that came just after a change, if there is any. What is `usual` overall can have one too. */
  bursts?: { time: string; before: Finding['before'] }[];
  /** When it began, or got worse, if that was not at `firstSeen`. It can be before the range. */
  began?: string;
  /** How the container last ended. These and `team` need enrichment. */
  exitReason?: string;
  exitCode?: number;
  /** The label `team`, with or without a prefix. */
  team?: string;
}

/** A rollout, a scaling or a disruption of a workload, or trouble on the node `name`. */
export interface ClusterChange {
  type: 'workload' | 'node';
  cluster: string;
  namespace: string | null;
  workload: string | null;
  time: string;
  kind: string;
  name: string;
  reason: string | null;
  message: string | null;
  /** How often its Event had happened by then. Only the first time and those of its archived versions are known. */
  count: number;
}
