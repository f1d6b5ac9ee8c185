import type { Header } from '../lambda/archive/header.js';
import type { BatchPlace } from '../lambda/archive/keys.js';
import { findBatch } from '../lambda/archive/log.js';
import type { Archive } from '../lambda/archive/ports.js';
import { DamagedError } from '../lambda/errors.js';

/**
 * For placing a batch in time. A batch that was zipped again has all its records and no header, so it stops no
 * answer: its time is unknown, and the caller takes the cautious side.
 */
export async function readableHeader(
  archive: Archive,
  cluster: string,
  place: BatchPlace,
): Promise<Header | undefined> {
  try {
    return (await findBatch(archive, cluster, place))?.header;
  } catch (error) {
    if (error instanceof DamagedError) return undefined;
    throw error;
  }
}
