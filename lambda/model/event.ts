/** A core/v1 Event, as it arrives: any field may be missing, null or of another type. */
export interface KubeEvent {
  metadata?: Fields<'name' | 'namespace' | 'uid' | 'resourceVersion' | 'creationTimestamp' | 'managedFields'>;
  involvedObject?: Fields<'namespace' | 'kind' | 'name' | 'apiVersion' | 'uid' | 'fieldPath'>;
  source?: Fields<'component' | 'host'>;
  series?: Fields<'count' | 'lastObservedTime'>;
  [field: string]: unknown;
}

type Fields<Name extends string> = { [Field in Name]?: unknown } | null;

/** The Event's resourceVersion; with none, the empty string, which is newer than no revision. */
export function revisionOf(event: KubeEvent): string {
  const revision = event.metadata?.resourceVersion;
  return typeof revision === 'string' ? revision : '';
}

/** A resourceVersion is a decimal integer of any length (KEP-5504), so it is never held in a JavaScript number. */
export const REVISION = /^(0|[1-9]\d*)$/;

export function isRevision(value: unknown): value is string {
  return typeof value === 'string' && REVISION.test(value);
}

export function isNewer(revision: string, than: string): boolean {
  return revision.length === than.length ? revision > than : revision.length > than.length;
}

export function revisionsBetween(from: string, to: string): bigint {
  return BigInt(to) - BigInt(from);
}

/** The values of `type` that Kubernetes defines. A sender can write another. */
export const USUAL_TYPES = ['Normal', 'Warning'];
