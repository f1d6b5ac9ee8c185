import type { ForwardStore } from '../../lambda/forward/state/progress.js';
import { FileForwardStore } from '../../lambda/stores/folder/forward-store.js';
import { isBucket, type Storage } from '../../lambda/stores/open.js';

export interface OpenState {
  /** Absent for a bucket whose table was not named. */
  state?: ForwardStore;
  close(): void;
}

/** The destinations' state is kept where the checkpoints are. */
export async function openState(
  { archive }: Storage,
  table: string | undefined,
  signal: AbortSignal = new AbortController().signal,
): Promise<OpenState> {
  if (table === undefined) {
    return { state: isBucket(archive.url) ? undefined : new FileForwardStore(archive.url), close: () => {} };
  }
  const { createDynamoClient } = await import('../../lambda/stores/aws/dynamodb.js');
  const { DynamoForwardStore } = await import('../../lambda/stores/aws/forward-store.js');
  const client = createDynamoClient(table);
  return { state: new DynamoForwardStore(client, table, signal), close: () => client.destroy() };
}
