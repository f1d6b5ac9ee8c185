import {
  type AttributeValue,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  paginateScan,
  UpdateItemCommand,
} from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import type { Fields } from '../../settings.js';
import { callAws, nameOf } from './call.js';

/** An expression in which `#name` stands for a field, and `:name` for one of `values`. */
export interface Condition {
  expression: string;
  values: Fields;
}

/** The checkpoints' table, as items that go by a name. */
export class ForwardTable {
  readonly name: string;
  readonly #client: DynamoDBClient;
  readonly #signal: AbortSignal;

  constructor(client: DynamoDBClient, name: string, signal: AbortSignal) {
    this.name = name;
    this.#client = client;
    this.#signal = signal;
  }

  async get(item: string): Promise<Fields | undefined> {
    const get = new GetItemCommand({ ...this.#key(item), ConsistentRead: true });
    const { Item } = await this.#call('GetItem', (options) => this.#client.send(get, options));
    return Item && unmarshall(Item);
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

  items(): Promise<string[]> {
    const names = { ProjectionExpression: '#cluster', ExpressionAttributeNames: { '#cluster': 'cluster' } };
    const scan = { TableName: this.name, ConsistentRead: true, ...names };
    return this.#call('Scan', async (options) => {
      const items: string[] = [];
      for await (const { Items = [] } of paginateScan({ client: this.#client }, scan, options)) {
        items.push(...Items.flatMap(({ cluster }) => cluster?.S ?? []));
      }
      return items;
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
    const resource = `the table ${this.name}`;
    const known = { ResourceNotFoundException: `${resource} does not exist. Check its name and AWS_REGION.` };
    const call = { action: `dynamodb:${action}`, resource, known };
    return callAws(call, this.#signal, () => request({ abortSignal: this.#signal }));
  }
}

/** DynamoDB refuses a placeholder that no expression uses. */
function expressions({ expression, values }: Condition, update = '', set: Fields = {}): object {
  const used = (mark: string): string[] => `${expression} ${update}`.match(new RegExp(`${mark}\\w+`, 'g')) ?? [];
  const all = { ...values, ...set };
  return {
    ConditionExpression: expression,
    ExpressionAttributeNames: Object.fromEntries(used('#').map((it) => [it, it.slice(1)])),
    ExpressionAttributeValues: marshall(Object.fromEntries(used(':').map((it) => [it, all[it.slice(1)]]))),
  };
}
