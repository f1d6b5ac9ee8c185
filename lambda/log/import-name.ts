import { createHash } from 'node:crypto';
import { type EventRecord, versionOf } from '../model/record.js';

/** Some exporters drop what names a version. Then only the same content is the same version. */
export function identityOf(record: EventRecord): string {
  if (record.uid && record.resource_version) return versionOf(record);
  return createHash('sha256').update(record.raw).digest('base64');
}

/** The hash in an import's key: of which versions it holds, in their order. */
export class ImportHash {
  readonly #hash = createHash('sha256');

  add(identity: string): void {
    this.#hash.update(`${identity}\n`);
  }

  digest(): string {
    return this.#hash.digest('hex').slice(0, 32);
  }
}
