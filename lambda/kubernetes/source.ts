import { json } from 'node:stream/consumers';
import type { Change, EventSource, ListFailure, ListRequest, Page, Patience } from '../collect/event-source.js';
import { LogbookError } from '../errors.js';
import { MIB } from '../sizes.js';
import { SECOND } from '../time.js';
import { ApiClient, DEFAULT_TIMING, type Timing } from './client.js';
import { isExpired, isForbidden, isInvalidToken, isNotFound, isRevisionTooLarge, offeredToken } from './failures.js';
import type { Connection } from './login/connection.js';
import { eventsPath, type PageLimits, Pager } from './pager.js';
import { MAX_QUIET_FACTOR, orSilence, readChanges } from './watch.js';

export interface SourceLimits extends Timing, PageLimits {
  /** How long a watch may take to send its first byte, before it counts as silent. */
  quietMs: number;
}

const DEFAULT_LIMITS: SourceLimits = {
  ...DEFAULT_TIMING,
  pageSize: 5000,
  maxPageBytes: 32 * MIB,
  quietMs: SECOND,
};

/** A real cluster's Events. Made for one run, which `signal` ends; `close` it afterwards. */
export class KubernetesSource implements EventSource {
  readonly namespace: string | undefined;
  readonly #connection: Connection;
  readonly #signal: AbortSignal;
  readonly #limits: SourceLimits;
  readonly #client: ApiClient;
  readonly #pager: Pager;

  constructor(
    connection: Connection,
    signal: AbortSignal,
    { namespace, ...limits }: Partial<SourceLimits> & { namespace?: string } = {},
  ) {
    this.namespace = namespace;
    this.#connection = connection;
    this.#signal = signal;
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    this.#client = new ApiClient(connection, signal, this.#limits);
    this.#pager = new Pager(this.#client, this.#limits, namespace);
  }

  async identify(): Promise<string | undefined> {
    const name = this.namespace ?? 'kube-system';
    try {
      return await this.#client.get(`/api/v1/namespaces/${encodeURIComponent(name)}`, {}, async (body) => {
        const uid = ((await json(body)) as { metadata?: { uid?: unknown } } | null)?.metadata?.uid;
        if (typeof uid !== 'string') throw new SyntaxError('not a namespace');
        return uid;
      });
    } catch (error) {
      // A namespace that is not there lists as one with no Events.
      if (isNotFound(error) && this.namespace)
        throw new LogbookError(`the cluster has no namespace ${name}. Check its name.`);
      if (isForbidden(error) || isNotFound(error)) return undefined;
      throw this.#client.explain(error, `get the namespace ${name}`);
    }
  }

  async head(): Promise<string> {
    try {
      return await this.#pager.revision();
    } catch (error) {
      throw this.#client.explain(error, 'list Events');
    }
  }

  async *list(request: ListRequest): AsyncGenerator<Page | ListFailure> {
    try {
      yield* this.#pager.pages(request);
    } catch (error) {
      if (isExpired(error) || isInvalidToken(error)) yield { kind: 'expired', token: offeredToken(error) };
      else if (isRevisionTooLarge(error)) yield { kind: 'ahead' };
      else throw this.#client.explain(error, 'list Events');
    }
  }

  async *watch(after: string, patience?: Patience): AsyncGenerator<Change> {
    const { quietMs } = this.#limits;
    const query = { watch: 'true', resourceVersion: after, allowWatchBookmarks: 'true' };
    const ended = new AbortController();
    const signal = AbortSignal.any([this.#signal, ended.signal]);
    try {
      const reply = this.#client.get(eventsPath(this.namespace), query, async (it) => it, { signal });
      // A proxy that buffers replies holds back the headers too.
      const body = await orSilence(reply, MAX_QUIET_FACTOR * quietMs, patience?.());
      if (body === 'silence') yield { type: 'UNANSWERED' };
      else yield* readChanges(body, quietMs, patience);
    } catch (error) {
      if (!isExpired(error)) throw this.#client.explain(error, 'watch Events');
      yield { type: 'EXPIRED' };
    } finally {
      ended.abort();
    }
  }

  /** Any reply tells it, so it takes a request only where there has been none. */
  async time(): Promise<number | undefined> {
    if (this.#client.serverTime === undefined) await this.identify();
    return Math.round(this.#client.serverTime ?? Number.NaN) || undefined;
  }

  /** The server's version, and its time to the second. Any identity that it accepts may ask. */
  async describe(): Promise<{ version: string; time: number }> {
    try {
      return await this.#client.get('/version', {}, async (body) => {
        const version = ((await json(body)) as { gitVersion?: unknown } | null)?.gitVersion;
        if (typeof version !== 'string') throw new SyntaxError('not a version');
        return { version, time: this.#client.serverTime ?? Number.NaN };
      });
    } catch (error) {
      throw this.#client.explain(error, 'get its version');
    }
  }

  close(): void {
    this.#connection.http.close();
  }
}
