// The port that enrichment reads through.

/** The objects that Events are about, and their owners. It only reads. */
export interface ObjectSource {
  /** Never rejects, and never takes longer than `withinMs`. It never reads a Secret or a ConfigMap. */
  get(reference: ObjectReference, withinMs: number): Promise<Lookup>;
}

export interface ObjectReference {
  apiVersion?: string;
  kind: string;
  namespace?: string;
  name: string;
  uid?: string;
  /** Of a Pod: `name` is that of a Job, whose newest Pod is meant. */
  ofJob?: true;
}

export type Lookup =
  | { kind: 'found'; object: ObjectFacts }
  /** `skipped`: it may not be asked for, or the reference names nothing that could be. */
  | { kind: 'missing' | 'denied' | 'skipped' | 'failed' | 'throttled' };

/** All that is kept of an object. Times are in milliseconds. */
export interface ObjectFacts {
  /** Each that an Event may know it by: the kubelet has its own for a static Pod and for a Node. */
  uids: string[];
  createdAt?: number;
  labels: Record<string, string>;
  /** In the object's own namespace. */
  controller?: ObjectReference;
  nodeName?: string;
  /** How each of a Pod's containers has ended, the latest first. */
  containers?: { name: string; exits: Exit[] }[];
}

export interface Exit {
  reason?: string;
  code?: number;
  at?: number;
}

export interface KnownKind {
  apiVersion: string;
  kind: string;
  resource: string;
  isNamespaced: boolean;
  /** A cluster may lack it, or serve another version. */
  isCustom?: boolean;
}

/** The kinds that rbac-enrich.yaml grants. A custom one, like any other, takes a request to find out where the API has it. */
export const KNOWN_KINDS: readonly KnownKind[] = [
  { apiVersion: 'v1', kind: 'Pod', resource: 'pods', isNamespaced: true },
  { apiVersion: 'v1', kind: 'Namespace', resource: 'namespaces', isNamespaced: false },
  { apiVersion: 'v1', kind: 'Node', resource: 'nodes', isNamespaced: false },
  { apiVersion: 'v1', kind: 'Service', resource: 'services', isNamespaced: true },
  { apiVersion: 'v1', kind: 'Endpoints', resource: 'endpoints', isNamespaced: true },
  { apiVersion: 'v1', kind: 'PersistentVolume', resource: 'persistentvolumes', isNamespaced: false },
  { apiVersion: 'v1', kind: 'PersistentVolumeClaim', resource: 'persistentvolumeclaims', isNamespaced: true },
  { apiVersion: 'v1', kind: 'ReplicationController', resource: 'replicationcontrollers', isNamespaced: true },
  { apiVersion: 'apps/v1', kind: 'Deployment', resource: 'deployments', isNamespaced: true },
  { apiVersion: 'apps/v1', kind: 'ReplicaSet', resource: 'replicasets', isNamespaced: true },
  { apiVersion: 'apps/v1', kind: 'StatefulSet', resource: 'statefulsets', isNamespaced: true },
  { apiVersion: 'apps/v1', kind: 'DaemonSet', resource: 'daemonsets', isNamespaced: true },
  { apiVersion: 'batch/v1', kind: 'Job', resource: 'jobs', isNamespaced: true },
  { apiVersion: 'batch/v1', kind: 'CronJob', resource: 'cronjobs', isNamespaced: true },
  {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    resource: 'horizontalpodautoscalers',
    isNamespaced: true,
  },
  { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', resource: 'ingresses', isNamespaced: true },
  { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', resource: 'poddisruptionbudgets', isNamespaced: true },
  { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', resource: 'rollouts', isNamespaced: true, isCustom: true },
  { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', resource: 'nodeclaims', isNamespaced: false, isCustom: true },
  { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', resource: 'nodepools', isNamespaced: false, isCustom: true },
  {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    resource: 'ec2nodeclasses',
    isNamespaced: false,
    isCustom: true,
  },
];

/** The API group, whatever the version. Some controllers leave `apiVersion` out of their Events. */
export function groupOf(apiVersion: string | undefined, kind: string): string {
  const groupVersion = apiVersion ?? KNOWN_KINDS.find((it) => it.kind === kind)?.apiVersion ?? '';
  return groupVersion.includes('/') ? groupVersion.slice(0, groupVersion.indexOf('/')) : '';
}
