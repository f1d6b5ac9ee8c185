import { nodeKey, type ReportChange, type Version, workloadKey } from './data.js';

export type WorkloadOnNode = Pick<Version, 'workloadKey' | 'nodeKey'>;

/** What a report, or a view of it, was narrowed to. */
export interface Scope {
  namespaces?: readonly string[];
  /** Whether it is about certain objects, and not about all that its namespaces hold. */
  isSelective: boolean;
}

/**
 * The changes that may explain these versions. Any rollout in their namespaces may, even of a workload that is quiet
 * itself. A node's trouble may if they were on it.
 */
export function changesAbout(changes: ReportChange[], versions: WorkloadOnNode[], scope: Scope): ReportChange[] {
  const { namespaces, isSelective } = scope;
  if (!namespaces && !isSelective) return changes;
  const workloads = new Set(versions.map((it) => it.workloadKey));
  const nodes = new Set(versions.map((it) => it.nodeKey));
  return changes.filter((change) => {
    if (change.type === 'node') return nodes.has(keyOfChange(change));
    const isInNamespace = namespaces?.includes(change.namespace) ?? true;
    // An owner that was looked up may have another name than the object that tells of its rollout.
    const keys = [workloadKey(change), workloadKey({ ...change, workload: change.name })];
    return isInNamespace && (!isSelective || keys.some((key) => workloads.has(key)));
  });
}

/** That of its node, or of its workload. */
export function keyOfChange(change: ReportChange): string {
  return change.type === 'node' ? nodeKey(change.cluster, change.name) : workloadKey(change);
}
