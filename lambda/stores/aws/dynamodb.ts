import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  paginateScan,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { LogbookError } from '../../errors.js';
import { type Checkpoint, parseCheckpoint, storedCheckpoint } from '../../log/checkpoint.js';
import type { CheckpointStore, Expected } from '../../log/ports.js';
import type { Fields } from '../../settings.js';
import { damaged } from '../../stored.js';
import { type AwsCall, type AwsRequest, CLIENT_CONFIG, callAws, ignoring, regionOfArn } from './call.js';

const unlessMoved = ignoring('ConditionalCheckFailedException');

const TABLE_SHAPE = 'a string partition key named "cluster", and no sort key';

/** An expression in which `#name` stands for a field, and `:name` for one of `values`. */
interface Condition {
  expression: string;
  values?: Fields;
}

/** The table of the checkpoints and of the destinations' state, as items that go by a name. */
export class Table {
  readonly name: string;
  readonly #client: DynamoDBClient;
  readonly #signal: AbortSignal;
  readonly #known: AwsCall['known'];

  constructor(client: DynamoDBClient, name: string, signal: AbortSignal, known?: AwsCall['known']) {
    this.name = name;
    this.#client = client;
    this.#signal = signal;
    const missing = `the table ${name} does not exist. Check its name and AWS_REGION, or create it with ${TABLE_SHAPE}.`;
    this.#known = { ResourceNotFoundException: missing, ...known };
  }

  async get(item: string): Promise<Fields | undefined> {
    const get = new GetItemCommand({ ...this.#key(item), ConsistentRead: true });
    const { Item } = await this.#call('GetItem', (options) => this.#client.send(get, options));
    return Item && unmarshall(Item, { wrapNumbers: Number });
  }

  /** A field that has no value is left out. */
  async put(item: string, fields: Fields, condition: Condition): Promise<'written' | 'moved'> {
    const Item = marshall({ ...fields, cluster: item }, { removeUndefinedValues: true });
    const put = new PutItemCommand({ TableName: this.name, Item, ...expressions(condition) });
    const done = await this.#call('PutItem', (options) => this.#client.send(put, options).catch(unlessMoved));
    return done ? 'written' : 'moved';
  }

  /** Sets fields, removes those that are undefined, and leaves the others. It gives what the changed ones held. */
  async update(item: string, fields: Fields, condition: Condition): Promise<Fields | 'moved'> {
    const set = Object.entries(fields).filter(([, value]) => value !== undefined);
    const removed = Object.keys(fields).filter((name) => fields[name] === undefined);
    const UpdateExpression = [
      `SET ${set.map(([name]) => `#${name} = :${name}`).join(', ')}`,
      removed.length > 0 ? `REMOVE ${removed.map((name) => `#${name}`).join(', ')}` : '',
    ].join(' ');
    const update = new UpdateItemCommand({
      ...this.#key(item),
      ...expressions(condition, UpdateExpression, Object.fromEntries(set)),
      UpdateExpression,
      ReturnValues: removed.length > 0 ? 'UPDATED_OLD' : 'NONE',
    });
    const done = await this.#call('UpdateItem', (options) => this.#client.send(update, options).catch(unlessMoved));
    return done ? unmarshall(done.Attributes ?? {}) : 'moved';
  }

  async delete(item: string, condition: Condition): Promise<void> {
    const remove = new DeleteItemCommand({ ...this.#key(item), ...expressions(condition) });
    await this.#call('DeleteItem', (options) => this.#client.send(remove, options).catch(unlessMoved));
  }

  /** Of every item. Only a checkpoint has an `archive`. */
  names(): Promise<{ item: string; archive?: string }[]> {
    const scan = {
      TableName: this.name,
      ConsistentRead: true,
      ProjectionExpression: '#cluster, #archive',
      ExpressionAttributeNames: { '#cluster': 'cluster', '#archive': 'archive' },
    };
    return this.#call('Scan', async (options) => {
      const names = [];
      for await (const { Items = [] } of paginateScan({ client: this.#client }, scan, options)) {
        for (const { cluster, archive } of Items) if (cluster?.S) names.push({ item: cluster.S, archive: archive?.S });
      }
      return names;
    });
  }

  #key(item: string): { TableName: string; Key: Record<string, AttributeValue> } {
    return { TableName: this.name, Key: marshall({ cluster: item }) };
  }

  #call<T>(action: string, request: AwsRequest<T>): Promise<T> {
    const call = { action: `dynamodb:${action}`, resource: `the table ${this.name}`, known: this.#known };
    return callAws(call, this.#signal, request);
  }
}

/** DynamoDB refuses a placeholder that no expression uses, and an empty set of them. */
function expressions({ expression, values }: Condition, update = '', set: Fields = {}): object {
  const used = (mark: string): string[] => `${expression} ${update}`.match(new RegExp(`${mark}\\w+`, 'g')) ?? [];
  const all = { ...values, ...set };
  const placed = used(':').map((it) => [it, all[it.slice(1)]]);
  return {
    ConditionExpression: expression,
    ExpressionAttributeNames: Object.fromEntries(used('#').map((it) => [it, it.slice(1)])),
    ExpressionAttributeValues: placed.length > 0 ? marshall(Object.fromEntries(placed)) : undefined,
  };
}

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
