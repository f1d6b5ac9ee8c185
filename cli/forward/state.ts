import type { ForwardStore } from '../../lambda/forward/state/progress.js';
import { FileForwardStore } from '../../lambda/stores/folder/forward-store.js';
import { isBucket, type Storage } from '../../lambda/stores/open.js';

/** The destinations' state is kept where the checkpoints are. There is none for a bucket whose table was not named. */
export async function openState(
  { archive }: Storage,
  table: string | undefined,
): Promise<{ state?: ForwardStore; close(): void }> {
  if (table === undefined) {
    return { state: isBucket(archive.url) ? undefined : new FileForwardStore(archive.url), close: () => {} };
  }
  const { createDynamoClient } = await import('../../lambda/stores/aws/dynamodb.js');
  const { DynamoForwardStore } = await import('../../lambda/stores/aws/forward-store.js');
  const client = createDynamoClient(table);
  return { state: new DynamoForwardStore(client, table, new AbortController().signal), close: () => client.destroy() };
}
