import { json } from 'node:stream/consumers';
import type { Change, EventSource, ListOutcome, ListRequest, Page } from '../../archive/ports.js';
import { LogbookError } from '../../errors.js';
import { SECOND } from '../../time.js';
import { BodyBuffer } from './body.js';
import { ApiClient, DEFAULT_TIMING, type Query, type Timing } from './client.js';
import type { Connection } from './connection.js';
import { explain, isExpired, isForbidden, isNotFound, isRevisionTooLarge } from './failures.js';
import { type ListPage, parsePage } from './page.js';
import { readChanges } from './watch.js';

const EVENTS = '/api/v1/events';
const MIB = 1024 * 1024;

export interface SourceLimits extends Timing {
  /** etcd counts the remaining keys for each page, so small pages cost it several times the CPU. */
  pageSize: number;
  /** Unzipped. A page has no limit of its own, and one Event can be 1.5 MB. */
  maxPageBytes: number;
  /** How long a watch may take to send its first byte, before it counts as silent. */
  quietMs: number;
}

type SizedPage = ListPage & { limit: number };

const DEFAULT_LIMITS: SourceLimits = { ...DEFAULT_TIMING, pageSize: 5000, maxPageBytes: 256 * MIB, quietMs: SECOND };

/** A real cluster's Events. Made for one run, which `signal` ends; `close` it afterwards. */
export class KubernetesSource implements EventSource {
  readonly #connection: Connection;
  readonly #signal: AbortSignal;
  readonly #limits: SourceLimits;
  readonly #client: ApiClient;
  readonly #body: BodyBuffer;

  constructor(connection: Connection, signal: AbortSignal, limits: Partial<SourceLimits> = {}) {
    this.#connection = connection;
    this.#signal = signal;
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#client = new ApiClient(connection, signal, this.#limits);
    this.#body = new BodyBuffer(this.#limits.maxPageBytes);
  }

  async identify(): Promise<string | undefined> {
    try {
      return await this.#client.get('/api/v1/namespaces/kube-system', {}, async (body) => {
        const uid = ((await json(body)) as { metadata?: { uid?: unknown } } | null)?.metadata?.uid;
        if (typeof uid !== 'string') throw new SyntaxError('not a namespace');
        return uid;
      });
    } catch (error) {
      if (isForbidden(error) || isNotFound(error)) return undefined;
      throw this.#explain(error, 'get the namespace kube-system');
    }
  }

  async head(): Promise<string> {
    try {
      return (await this.#page({}, 1)).revision;
    } catch (error) {
      throw this.#explain(error, 'list Events');
    }
  }

  async list({ snapshot, newerThan }: ListRequest, onPage: (page: Page) => Promise<void>): Promise<ListOutcome> {
    const first = { resourceVersion: snapshot?.revision, resourceVersionMatch: snapshot?.match };
    let coming = this.#page(first, this.#limits.pageSize, newerThan);
    let revision: string | undefined;
    for (;;) {
      let page: SizedPage;
      try {
        page = await coming;
      } catch (error) {
        // A 410 offers a token that would go on in another snapshot, and skip versions.
        if (isExpired(error)) return { kind: 'expired' };
        if (isRevisionTooLarge(error)) return { kind: 'ahead' };
        throw this.#explain(error, 'list Events');
      }
      revision ??= page.revision;
      const handled = onPage(page);
      if (page.next !== undefined) {
        // The server prepares the next page meanwhile. Its bytes wait in the socket, so only one is ever in memory.
        coming = this.#page({ continue: page.next }, page.limit, newerThan, handled);
        coming.catch(() => {});
      }
      await handled;
      if (page.next === undefined) return { kind: 'complete', revision };
    }
  }

  async *watch(after: string): AsyncGenerator<Change> {
    const query = { watch: 'true', resourceVersion: after, allowWatchBookmarks: 'true' };
    try {
      yield* readChanges(await this.#client.get(EVENTS, query, async (body) => body), this.#limits.quietMs);
    } catch (error) {
      if (!isExpired(error)) throw this.#explain(error, 'watch Events');
      yield { type: 'EXPIRED' };
    }
  }

  /** The server's version, and its time to the second. Any identity that it accepts may ask. */
  async describe(): Promise<{ version: string; time: number }> {
    try {
      return await this.#client.get('/version', {}, async (body, { date = '' }) => {
        const version = ((await json(body)) as { gitVersion?: unknown } | null)?.gitVersion;
        if (typeof version !== 'string') throw new SyntaxError('not a version');
        return { version, time: Date.parse(date) };
      });
    } catch (error) {
      throw this.#explain(error, 'get its version');
    }
  }

  close(): void {
    this.#connection.options.agent.destroy();
  }

  /** One page of at most `limit` Events, and the limit at which it fitted. */
  async #page(query: Query, limit: number, newerThan?: string, bufferIsFree?: Promise<void>): Promise<SizedPage> {
    const page = await this.#client.get(EVENTS, { ...query, limit: String(limit) }, async (body) => {
      await bufferIsFree?.catch(() => {
        body.destroy();
        throw new LogbookError('the list was given up.');
      });
      const bytes = await this.#body.read(body);
      return bytes === 'too-large' ? bytes : parsePage(bytes, newerThan);
    });
    if (page !== 'too-large') return { ...page, limit };
    if (limit > 1) return this.#page(query, Math.ceil(limit / 8), newerThan);
    throw new LogbookError(
      `a page of Events passed ${this.#limits.maxPageBytes / MIB} MiB even with limit=1. Check for a proxy in front ` +
        `of ${this.#connection.server.origin} that drops the query.`,
    );
  }

  #explain(error: unknown, action: string): LogbookError {
    return explain(error, action, this.#connection, this.#signal);
  }
}
