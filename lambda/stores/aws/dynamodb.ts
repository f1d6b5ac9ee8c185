import {
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  type PutItemInput,
  paginateScan,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { LogbookError } from '../../errors.js';
import { type Checkpoint, parseCheckpoint, storedCheckpoint } from '../../log/checkpoint.js';
import type { CheckpointStore, Expected } from '../../log/ports.js';
import { damaged } from '../../stored.js';
import { CLIENT_CONFIG, callAws, nameOf, regionOfArn } from './call.js';

/** A field of a checkpoint that has no value is left out of the item. */
const MARSHALLING = { removeUndefinedValues: true };

export function createDynamoClient(table?: string): DynamoDBClient {
  return new DynamoDBClient({ ...CLIENT_CONFIG, region: regionOfArn(table) });
}

/** One item for each cluster: the checkpoint's fields, the key `cluster`, and the URL of the `archive` it points into. */
export class DynamoCheckpointStore implements CheckpointStore {
  readonly #client: DynamoDBClient;
  readonly #table: string;
  readonly #archiveUrl: string;
  readonly #signal: AbortSignal;

  constructor(client: DynamoDBClient, table: string, archiveUrl: string, signal: AbortSignal) {
    this.#client = client;
    this.#table = table;
    this.#archiveUrl = archiveUrl;
    this.#signal = signal;
  }

  async load(cluster: string): Promise<Checkpoint | undefined> {
    const get = new GetItemCommand({ TableName: this.#table, Key: marshall({ cluster }), ConsistentRead: true });
    const { Item: item } = await this.#call('GetItem', (options) => this.#client.send(get, options));
    if (!item) return undefined;

    const stored = storedCheckpoint(`in the table ${this.#table}`, `the item whose cluster is "${cluster}"`);
    const { archive, ...fields } = unmarshall(item, { wrapNumbers: Number });
    const checkpoint = parseCheckpoint(fields, stored);
    if (typeof archive !== 'string') throw damaged(stored, 'archive is missing or wrong');
    if (archive === this.#archiveUrl) return checkpoint;
    throw new LogbookError(
      `${stored.what} belongs to the archive ${archive}, not ${this.#archiveUrl}. Use that archive, or another ` +
        `table. To move to the new archive for good, delete the item whose cluster is "${cluster}".`,
    );
  }

  write(cluster: string, checkpoint: Checkpoint, expected: Expected): Promise<'written' | 'moved'> {
    const item = marshall({ ...checkpoint, cluster, archive: this.#archiveUrl }, MARSHALLING);
    const put = new PutItemCommand({ TableName: this.#table, Item: item, ...this.#condition(expected) });
    return this.#call('PutItem', async (options) => {
      try {
        await this.#client.send(put, options);
        return 'written';
      } catch (error) {
        if (nameOf(error) === 'ConditionalCheckFailedException') return 'moved';
        throw error;
      }
    });
  }

  clusters(): Promise<string[]> {
    const scan = { TableName: this.#table, ConsistentRead: true };
    return this.#call('Scan', async (options) => {
      const clusters: string[] = [];
      for await (const page of paginateScan({ client: this.#client }, scan, options)) {
        for (const { cluster, archive } of page.Items ?? []) {
          if (cluster?.S !== undefined && archive?.S === this.#archiveUrl) clusters.push(cluster.S);
        }
      }
      return clusters.sort();
    });
  }

  /** Names go through placeholders, since `cluster` and `archive` are among DynamoDB's reserved words. */
  #condition(expected: Expected): Partial<PutItemInput> {
    if (expected === 'absent') {
      return { ConditionExpression: 'attribute_not_exists(#c)', ExpressionAttributeNames: { '#c': 'cluster' } };
    }
    const values = Object.entries(marshall({ ...expected, archive: this.#archiveUrl }, MARSHALLING));
    return {
      ConditionExpression: values.map(([name]) => `#${name} = :${name}`).join(' AND '),
      ExpressionAttributeNames: Object.fromEntries(values.map(([name]) => [`#${name}`, name])),
      ExpressionAttributeValues: Object.fromEntries(values.map(([name, value]) => [`:${name}`, value])),
    };
  }

  #call<T>(action: string, request: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> {
    const shape = 'a string partition key named "cluster", and no sort key';
    const known = {
      ResourceNotFoundException: `the table ${this.#table} does not exist. Check its name and AWS_REGION, or create it with ${shape}.`,
      ValidationException: `the table ${this.#table} cannot hold checkpoints. It needs ${shape}.`,
    };
    const call = { action: `dynamodb:${action}`, resource: `the table ${this.#table}`, known };
    return callAws(call, this.#signal, () => request({ abortSignal: this.#signal }));
  }
}
