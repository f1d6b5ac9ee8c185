// The flag `--athena`, and what it shows.

import { ATHENA_NAME_START } from '../lambda/catalog/projection.js';
import { UsageError } from '../lambda/errors.js';
import { isBucket } from '../lambda/stores/open.js';
import { counted, formatBytes } from '../lambda/text.js';
import type { AthenaProgress, FetchSize } from '../query/engines/engine.js';
import { note, showProgress } from './terminal.js';

/** Past either, fetching takes minutes, and an answer may need gigabytes of memory. */
const LARGE: FetchSize = { objects: 20_000, bytes: 500e6 };

/** A stack's workgroup knows its bucket, so it needs no `--archive`. */
export async function archiveForAthena(athena: true | string, archive: string, isGiven: boolean): Promise<string> {
  const namesStack = athena !== true && athena.startsWith(ATHENA_NAME_START);
  if (isGiven || !namesStack) {
    if (isBucket(archive)) return archive;
    throw new UsageError(
      `Athena cannot read the folder ${archive}. Pass --archive s3://<bucket>, or only the stack's workgroup, as in --athena kube-logbook-prod.`,
    );
  }
  const { findTables } = await import('../query/engines/athena/find-tables.js');
  return (await findTables({ workgroup: athena }, new AbortController().signal)).archive;
}

/** What a command's queries have scanned, which is what Athena bills. */
export class AthenaMeter {
  readonly #scanned = new Map<string, number>();
  readonly #began = Date.now();

  readonly onAthena = ({ queryId, state, bytesScanned }: AthenaProgress): void => {
    this.#scanned.set(queryId, bytesScanned);
    const seconds = Math.round((Date.now() - this.#began) / 1000);
    showProgress(`Athena: ${state.toLowerCase()}, ${this.#total} scanned, ${seconds} s. Ctrl-C stops it`);
  };

  printTotal(): void {
    const count = this.#scanned.size;
    if (count > 0) note(`Athena scanned ${this.#total} for ${counted(count, 'statement')}.`);
  }

  get #total(): string {
    return formatBytes([...this.#scanned.values()].reduce((sum, bytes) => sum + bytes, 0));
  }
}

/** Says so before the wait, and goes on. */
export function warnIfLarge(archive: string, { objects, bytes }: FetchSize): void {
  if (objects <= LARGE.objects && bytes <= LARGE.bytes) return;
  const fix = isBucket(archive) ? 'add --athena to run it in AWS' : 'run "kube-logbook compact" first';
  note(
    `This is a lot for one machine: ${counted(objects, 'object')} and ${formatBytes(bytes)} to read. Wait, or stop it with Ctrl-C and narrow the range, or ${fix}.`,
  );
}
