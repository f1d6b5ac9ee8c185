import { randomUUID } from 'node:crypto';
import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { TransientError } from '../../errors.js';
import {
  FORWARD_KEY_PREFIX,
  type ForwardStore,
  type StateKey,
  storedState,
  type Versioned,
} from '../../forward/state/progress.js';
import { damaged } from '../../stored.js';
import { Table } from './dynamodb.js';

/** Format 2 kept a destination's alerts in its item, or in pages that the item points at. */
interface Pages {
  slot: 'a' | 'b';
  count: number;
  /** That of the write that stored them. */
  version: number;
}

interface Head extends Versioned {
  bytes?: Uint8Array;
  pages?: Pages;
}

/**
 * State in the checkpoints' table. No cluster's name can be one of its keys, and its items have no `archive`, by which
 * a checkpoint is told.
 */
export class DynamoForwardStore implements ForwardStore {
  readonly #table: Table;

  constructor(client: DynamoDBClient, table: string, signal: AbortSignal) {
    this.#table = new Table(client, table, signal);
  }

  describe(key: StateKey): string {
    return `the item whose cluster is "${headKey(key)}" in the table ${this.#table.name}`;
  }

  async read(key: StateKey): Promise<Versioned | undefined> {
    const head = await this.#head(key);
    return head && { version: head.version, text: head.text };
  }

  async readBytes(key: StateKey): Promise<Buffer | undefined> {
    const { bytes, pages } = (await this.#head(key)) ?? {};
    if (!pages) return bytes && Buffer.from(bytes);
    const items = [];
    for (const name of pageKeys(key, pages)) items.push(await this.#table.get(name));
    if (items.every((it) => it?.version === pages.version))
      return Buffer.concat(items.map((it) => it?.bytes as Uint8Array));
    if ((await this.#head(key))?.pages?.version !== pages.version)
      throw new TransientError('another run has taken over.');
    throw damaged(storedState(this, key), 'a page of it is missing');
  }

  async write(key: StateKey, next: Versioned, bytes?: Buffer): Promise<'written' | 'moved'> {
    const { version } = next;
    // The SDK sends a write again if its reply is lost, and `writeId` tells that from a rival's.
    const fields = {
      ...next,
      writeId: randomUUID(),
      ...(bytes && { pages: undefined, bytes: bytes.length > 0 ? bytes : undefined }),
    };
    const expression = `${version === 1 ? 'attribute_not_exists(#version)' : '#version = :before'} OR #writeId = :writeId`;
    const old = await this.#table.update(headKey(key), fields, { expression, values: { before: version - 1 } });
    if (old === 'moved') return 'moved';
    for (const name of old.pages ? pageKeys(key, old.pages as Pages) : []) {
      await this.#table.delete(name, { expression: '#version < :version', values: { version } });
    }
    return 'written';
  }

  async keys(): Promise<StateKey[]> {
    const names = (await this.#table.names()).filter(({ item }) => item.startsWith(FORWARD_KEY_PREFIX));
    return names.flatMap(({ item }) => {
      const [cluster, destination, page] = item.slice(FORWARD_KEY_PREFIX.length).split('/');
      return cluster && destination && page === undefined ? [{ cluster, destination }] : [];
    });
  }

  async #head(key: StateKey): Promise<Head | undefined> {
    const head = await this.#table.get(headKey(key));
    if (!head || (Number.isSafeInteger(head.version) && typeof head.text === 'string')) return head as Head | undefined;
    throw damaged(storedState(this, key), 'version or text is missing or wrong');
  }
}

const headKey = ({ cluster, destination }: StateKey): string => `${FORWARD_KEY_PREFIX}${cluster}/${destination}`;

function pageKeys(key: StateKey, { slot, count }: Pages): string[] {
  return Array.from({ length: count }, (_, page) => `${headKey(key)}/${slot}${page}`);
}
