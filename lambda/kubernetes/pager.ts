import type { Readable } from 'node:stream';
import type { ListRequest, Page } from '../collect/event-source.js';
import { LogbookError } from '../errors.js';
import type { NextPage } from '../log/checkpoint.js';
import { MIB } from '../sizes.js';
import { SECOND } from '../time.js';
import type { ApiClient, Query } from './client.js';
import { countEventsIn, parsePage } from './page.js';

export const eventsPath = (namespace: string | undefined): string =>
  namespace === undefined ? '/api/v1/events' : `/api/v1/namespaces/${encodeURIComponent(namespace)}/events`;

/** Until a page has shown how large the Events are. 5,000 of the largest would be 7 GB for the server to build. */
const FIRST_PAGE_SIZE = 100;

/** The API server cuts a request off after a minute. */
const MAX_PAGE_MS = 20 * SECOND;

export interface PageLimits {
  /** The most Events in a page. etcd counts the remaining keys for each, so small ones cost it several times the CPU. */
  pageSize: number;
  /** Unzipped. A page has no limit of its own, and one Event can be 1.5 MB. */
  maxPageBytes: number;
}

/** Fetches the pages of a list, each as large as the memory and the time allow. */
export class Pager {
  readonly #client: ApiClient;
  readonly #limits: PageLimits;
  readonly #path: string;
  readonly #body: BodyBuffer;

  constructor(client: ApiClient, limits: PageLimits, namespace?: string) {
    this.#path = eventsPath(namespace);
    this.#client = client;
    this.#limits = limits;
    this.#body = new BodyBuffer(limits.maxPageBytes);
  }

  /** The server prepares the next page while one is read. Its bytes wait in the socket, so only one is ever in memory. */
  async *pages(request: ListRequest): AsyncGenerator<Page> {
    const sizeOf = (next?: NextPage): number => Math.min(next?.pageSize ?? FIRST_PAGE_SIZE, this.#limits.pageSize);
    let page = await this.#fetch(request, sizeOf(request.resume));
    while (page.next) {
      let goOn = (_isWanted: boolean): void => {};
      const isWanted = new Promise<boolean>((resolve) => {
        goOn = resolve;
      });
      const coming = this.#fetch({ ...request, resume: page.next }, sizeOf(page.next), isWanted);
      coming.catch(() => {});
      try {
        yield page;
        goOn(true);
      } finally {
        goOn(false);
      }
      page = await coming;
    }
    yield page;
  }

  async revision(): Promise<string> {
    return (await this.#fetch({}, 1)).revision;
  }

  async #fetch(request: ListRequest, size: number, isWanted?: Promise<boolean>): Promise<Page> {
    const reply = await this.#client.get(this.#path, { ...queryOf(request), limit: String(size) }, async (body) => {
      if ((await isWanted) === false) {
        body.destroy();
        throw new LogbookError('the list was given up.');
      }
      const started = performance.now();
      const { bytes, isWhole } = await this.#body.read(body);
      const ms = performance.now() - started;
      return { bytes, ms, page: isWhole ? parsePage(bytes, request.newerThan) : undefined };
    });
    const { bytes, ms, page } = reply;
    if (!page) return this.#fetch(request, this.#smallerSize(size, bytes));

    const targetMs = Math.min(MAX_PAGE_MS, (request.withinMs ?? Number.POSITIVE_INFINITY) / 4);
    const growth = Math.min(this.#limits.maxPageBytes / 2 / bytes.length, targetMs / Math.max(ms, 1));
    const pageSize = Math.max(1, Math.min(Math.floor(size * growth), this.#limits.pageSize));
    return { kind: 'page', ...page, next: page.next === undefined ? undefined : { token: page.next, pageSize } };
  }

  #smallerSize(size: number, whatFitted: Buffer): number {
    if (size > 1) return Math.max(1, Math.floor(Math.min(size, countEventsIn(whatFitted)) / 2));
    throw new LogbookError(
      `a page of Events passed ${this.#limits.maxPageBytes / MIB} MiB even with limit=1. Check for a proxy in front ` +
        'of the API server that drops the query.',
    );
  }
}

function queryOf({ snapshot, resume }: ListRequest): Query {
  if (resume) return { continue: resume.token };
  return { resourceVersion: snapshot?.revision, resourceVersionMatch: snapshot?.match };
}

/** Holds one reply at a time, in memory that the next reply uses again. */
export class BodyBuffer {
  readonly #maxBytes: number;
  #buffer = Buffer.alloc(0);

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The bytes are good until the next call. Of a body past the limit, the rest is dropped, with its connection. */
  async read(body: Readable): Promise<{ bytes: Buffer; isWhole: boolean }> {
    let length = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      const needed = length + chunk.length;
      if (needed > this.#maxBytes) return { bytes: this.#buffer.subarray(0, length), isWhole: false };
      if (needed > this.#buffer.length) {
        // Pages of memory that are never written cost nothing, so growing in big steps is cheapest.
        const larger = Buffer.allocUnsafeSlow(Math.min(this.#maxBytes, Math.max(needed * 4, 16 * MIB)));
        this.#buffer.copy(larger, 0, 0, length);
        this.#buffer = larger;
      }
      length += chunk.copy(this.#buffer, length);
    }
    return { bytes: this.#buffer.subarray(0, length), isWhole: true };
  }
}
