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
import { KIB } from '../../sizes.js';
import { damaged } from '../../stored.js';
import { Table } from './dynamodb.js';

/** Every write is paid for by the item's whole size, so only small bytes go beside the text. */
const MAX_INLINE_BYTES = 8 * KIB;

/** An item holds 400 KB. */
const PAGE_BYTES = 350 * KIB;

/** Pages go into the slot that is not in use, and count once the head points at them. */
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

/** The SDK sends a write again if its reply is lost, and `writeId` tells that from a rival's. */
interface Write {
  version: number;
  writeId: string;
}

const IS_ABSENT = 'attribute_not_exists(#version)';
const IS_OURS = '#writeId = :writeId';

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

  async write(key: StateKey, { version, text }: Versioned, bytes?: Buffer): Promise<'written' | 'moved'> {
    const write = { version, writeId: randomUUID() };
    const pages = bytes && bytes.length > MAX_INLINE_BYTES ? await this.#putPages(key, write, bytes) : undefined;
    if (pages === 'moved') return 'moved';

    const fields = { ...write, text, ...(bytes && { pages, bytes: pages ? undefined : bytes }) };
    const expression = `${version === 1 ? IS_ABSENT : '#version = :before'} OR ${IS_OURS}`;
    const old = await this.#table.update(headKey(key), fields, { expression, values: { before: version - 1 } });
    if (old === 'moved') return 'moved';
    // What a kill leaves here, a later write into the slot replaces.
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

  async #putPages(key: StateKey, write: Write, bytes: Buffer): Promise<Pages | 'moved'> {
    const head = await this.#head(key);
    if ((head?.version ?? 0) !== write.version - 1) return 'moved';
    const slot = head?.pages?.slot === 'a' ? 'b' : 'a';
    const pages: Pages = { slot, count: Math.ceil(bytes.length / PAGE_BYTES), version: write.version };
    for (const [index, name] of pageKeys(key, pages).entries()) {
      const part = bytes.subarray(index * PAGE_BYTES, (index + 1) * PAGE_BYTES);
      if (!(await this.#putPage(key, name, write, part))) return 'moved';
    }
    return pages;
  }

  /** A page is never replaced by an older write's, so a run that was paused spoils nothing. */
  async #putPage(key: StateKey, name: string, write: Write, bytes: Buffer): Promise<boolean> {
    const put = async (expression: string, found?: unknown): Promise<boolean> =>
      (await this.#table.update(name, { ...write, bytes }, { expression, values: { found } })) !== 'moved';
    if (await put(`${IS_ABSENT} OR #version < :version OR ${IS_OURS}`)) return true;

    // A page that is ahead of the head was left by a head that someone deleted.
    const found = Number((await this.#table.get(name))?.version);
    const isLeftOver = found > write.version && ((await this.#head(key))?.version ?? 0) === write.version - 1;
    return isLeftOver && put(`#version = :found OR ${IS_OURS}`, found);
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
