import {
  type AttributeValue,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  paginateScan,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import type { Fields } from '../../settings.js';
import { type AwsCall, callAws, nameOf } from './call.js';

export const TABLE_SHAPE = 'a string partition key named "cluster", and no sort key';

/** An expression in which `#name` stands for a field, and `:name` for one of `values`. */
export interface Condition {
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
    const result = await this.#unlessMoved('PutItem', (options) => this.#client.send(put, options));
    return result === 'moved' ? result : 'written';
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
    const result = await this.#unlessMoved('UpdateItem', (options) => this.#client.send(update, options));
    return result === 'moved' ? result : unmarshall(result.Attributes ?? {});
  }

  async delete(item: string, condition: Condition): Promise<void> {
    const remove = new DeleteItemCommand({ ...this.#key(item), ...expressions(condition) });
    await this.#unlessMoved('DeleteItem', (options) => this.#client.send(remove, options));
  }

  /** Of every item. Only a checkpoint has an `archive`. */
  names(): Promise<{ item: string; archive?: string }[]> {
    const ExpressionAttributeNames = { '#cluster': 'cluster', '#archive': 'archive' };
    const scan = {
      TableName: this.name,
      ConsistentRead: true,
      ProjectionExpression: '#cluster, #archive',
      ExpressionAttributeNames,
    };
    return this.#call('Scan', async (options) => {
      const names = [];
      for await (const { Items = [] } of paginateScan({ client: this.#client }, scan, options)) {
        names.push(
          ...Items.flatMap(({ cluster, archive }) => (cluster?.S ? { item: cluster.S, archive: archive?.S } : [])),
        );
      }
      return names;
    });
  }

  #key(item: string): { TableName: string; Key: Record<string, AttributeValue> } {
    return { TableName: this.name, Key: marshall({ cluster: item }) };
  }

  #unlessMoved<T>(action: string, request: (options: object) => Promise<T>): Promise<T | 'moved'> {
    return this.#call(action, (options) =>
      request(options).catch((error: unknown) => {
        if (nameOf(error) === 'ConditionalCheckFailedException') return 'moved' as const;
        throw error;
      }),
    );
  }

  #call<T>(action: string, request: (options: { abortSignal: AbortSignal }) => Promise<T>): Promise<T> {
    const call = { action: `dynamodb:${action}`, resource: `the table ${this.name}`, known: this.#known };
    return callAws(call, this.#signal, () => request({ abortSignal: this.#signal }));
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
