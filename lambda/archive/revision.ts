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
