// Reading a list's pages into a draft, as far as the run's limits allow.

import { LogbookError, TransientError } from '../errors.js';
import { type NextPage, newerThan, type Pass } from '../log/checkpoint.js';
import { isNewer } from '../model/event.js';
import type { Origin } from '../model/record.js';
import type { Reader } from './context.js';
import { Draft } from './draft.js';
import type { ListFailure, ListRequest, Page } from './event-source.js';

const ATTEMPTS = 3;

/** A page of this many Events that takes a whole run is not slow for its size. */
const SMALL_PAGE = 100;

/** How far a list has come. */
export interface Pages {
  draft: Draft;
  /** That of the list's first page, in this run or an earlier one. */
  revision: string;
  /** Absent once the list is complete. */
  next?: NextPage;
  /** Whether a page came from a later snapshot than the first, which lacks what has expired since. */
  isFromLaterSnapshot: boolean;
}

/** `ahead`: the server has not reached the list's revision. `expired`: the list cannot go on from where it stands. */
type Failure = ListFailure['kind'];

export async function readFromStart(reader: Reader, origin: Origin, request: ListRequest): Promise<Pages | 'ahead'> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const pages = await readOn(reader, request, new Draft(reader, origin));
    if (pages !== 'expired') return pages;
  }
  throw keepsExpiring();
}

export function readRest(reader: Reader, { origin, revision, next }: Pass): Promise<Pages | Failure> {
  const draft = new Draft(reader, origin);
  const before = { draft, revision, next, isFromLaterSnapshot: false };
  return readOn(reader, { newerThan: newerThan(reader.checkpoint) }, draft, before);
}

async function readOn(reader: Reader, request: ListRequest, draft: Draft, before?: Pages): Promise<Pages | Failure> {
  let pages = before;
  for await (const page of listThroughExpiries(reader, request, before?.next)) {
    if (page.kind !== 'page') return page.kind;
    // The bound on revisions makes it safe to go on in a later snapshot: what is newer belongs to the next list.
    const revision = pages?.revision ?? page.revision;
    if (isNewer(revision, page.revision)) throw unsureOfRestore(revision);
    await draft.addPage(page, revision);
    const isFromLaterSnapshot = pages?.isFromLaterSnapshot || page.revision !== revision;
    pages = { draft, revision, next: page.next, isFromLaterSnapshot };
    if (draft.mustEnd) break;
  }
  if (!pages)
    throw new LogbookError('the source of Events ended a list with no page. It must give one, even if empty.');
  return pages === before ? withSmallerPage(pages) : pages;
}

/** Goes on with the token of each 410. The run's deadline just ends it, where the next run can carry on. */
async function* listThroughExpiries(
  reader: Reader,
  request: ListRequest,
  from: NextPage | undefined,
): AsyncGenerator<Page | ListFailure> {
  let resume = from;
  let hasPage = false;
  for (let expiriesInARow = 0; expiriesInARow < ATTEMPTS; expiriesInARow++) {
    const where = resume ? { newerThan: request.newerThan, resume } : request;
    let token: string | undefined;
    try {
      for await (const page of reader.source.list({ ...where, withinMs: reader.timeLeft() })) {
        token = page.kind === 'expired' && resume ? page.token : undefined;
        if (token !== undefined) break;
        yield page;
        resume = page.kind === 'page' ? page.next : undefined;
        hasPage = true;
        expiriesInARow = 0;
      }
    } catch (error) {
      const mayCarryOn = resume !== undefined && (hasPage || (resume.pageSize ?? 0) > SMALL_PAGE);
      if (reader.timeLeft() > 0 || !mayCarryOn) throw error;
    }
    if (token === undefined) return;
    resume = { ...resume, token };
  }
  throw keepsExpiring();
}

/** Not one page fitted in this run, so the next run asks for a smaller one. */
function withSmallerPage(pages: Pages): Pages {
  const { next } = pages;
  return { ...pages, next: next && { ...next, pageSize: Math.ceil((next.pageSize ?? SMALL_PAGE) / 8) } };
}

function keepsExpiring(): TransientError {
  return new TransientError(
    `the list of Events expired before its last page (410), ${ATTEMPTS} times in a row. The next run tries ` +
      'again. If this lasts, etcd is compacted faster than a list can be read: check its compaction interval.',
  );
}

export function unsureOfRestore(revision: string): TransientError {
  return new TransientError(
    `the API server's answers disagree on whether it has reached revision ${revision}. The next run tries again. ` +
      'If this lasts, check that every API server behind the endpoint uses the same etcd.',
  );
}
