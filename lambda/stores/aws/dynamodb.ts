import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { LogbookError } from '../../errors.js';
import { type Checkpoint, parseCheckpoint, storedCheckpoint } from '../../log/checkpoint.js';
import type { CheckpointStore, Expected } from '../../log/ports.js';
import { damaged } from '../../stored.js';
import { CLIENT_CONFIG, regionOfArn } from './call.js';
import { type Condition, TABLE_SHAPE, Table } from './table.js';

export function createDynamoClient(table?: string): DynamoDBClient {
  return new DynamoDBClient({ ...CLIENT_CONFIG, region: regionOfArn(table) });
}

/** One item for each cluster: the checkpoint's fields, the key `cluster`, and the URL of the `archive` it points into. */
export class DynamoCheckpointStore implements CheckpointStore {
  readonly #table: Table;
  readonly #archiveUrl: string;

  constructor(client: DynamoDBClient, table: string, archiveUrl: string, signal: AbortSignal) {
    const known = { ValidationException: `the table ${table} cannot hold checkpoints. It needs ${TABLE_SHAPE}.` };
    this.#table = new Table(client, table, signal, known);
    this.#archiveUrl = archiveUrl;
  }

  async load(cluster: string): Promise<Checkpoint | undefined> {
    const item = await this.#table.get(cluster);
    if (!item) return undefined;

    const stored = storedCheckpoint(`in the table ${this.#table.name}`, `the item whose cluster is "${cluster}"`);
    const { archive, ...fields } = item;
    const checkpoint = parseCheckpoint(fields, stored);
    if (typeof archive !== 'string') throw damaged(stored, 'archive is missing or wrong');
    if (archive === this.#archiveUrl) return checkpoint;
    throw new LogbookError(
      `${stored.what} belongs to the archive ${archive}, not ${this.#archiveUrl}. Use that archive, or another ` +
        `table. To move to the new archive for good, delete the item whose cluster is "${cluster}".`,
    );
  }

  write(cluster: string, checkpoint: Checkpoint, expected: Expected): Promise<'written' | 'moved'> {
    return this.#table.put(cluster, { ...checkpoint, archive: this.#archiveUrl }, this.#condition(expected));
  }

  async clusters(): Promise<string[]> {
    const names = await this.#table.names();
    return names.flatMap(({ item, archive }) => (archive === this.#archiveUrl ? item : [])).sort();
  }

  #condition(expected: Expected): Condition {
    if (expected === 'absent') return { expression: 'attribute_not_exists(#cluster)' };
    const isSameRun = expected.coveredUntil === undefined ? '' : ' AND #coveredUntil = :coveredUntil';
    const expression = `#archive = :archive AND #nextBatch = :nextBatch${isSameRun}`;
    return { expression, values: { ...expected, archive: this.#archiveUrl } };
  }
}
