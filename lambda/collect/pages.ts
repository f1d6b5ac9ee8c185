// Reading a list's pages into a draft, as far as the run's limits allow.

import { type NextPage, newerThan, type Pass } from '../archive/checkpoint.js';
import { isNewer } from '../archive/event.js';
import type { ListOutcome, ListRequest, Page } from '../archive/ports.js';
import type { Origin } from '../archive/record.js';
import { TransientError } from '../errors.js';
import type { Reader } from './context.js';
import { Draft } from './draft.js';

const ATTEMPTS = 3;

/** A page of this many Events that takes a whole run is not slow for its size. */
const SMALL_PAGE = 100;

/** How far a list has come. */
export interface Pages {
  draft: Draft;
  /** That of the list's first page, in this run or an earlier one. */
  revision?: string;
  /** Absent once the list is complete. */
  next?: NextPage;
  /** Whether a page came from a later snapshot than the first, which lacks what has expired since. */
  isFromLaterSnapshot: boolean;
}

export type PagesOutcome =
  | { kind: 'read'; pages: Pages & { revision: string } }
  | { kind: 'ahead' }
  /** The list cannot go on from where it stands. */
  | { kind: 'expired' };

/** Thrown through the source, to end its list after a whole page. */
const ENOUGH = Symbol('enough');

export async function readFromStart(
  reader: Reader,
  origin: Origin,
  request: ListRequest,
): Promise<Exclude<PagesOutcome, { kind: 'expired' }>> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const outcome = await readOn(reader, request, { draft: new Draft(reader, origin), isFromLaterSnapshot: false });
    if (outcome.kind !== 'expired') return outcome;
  }
  throw keepsExpiring();
}

export function readRest(reader: Reader, { origin, revision, next }: Pass): Promise<PagesOutcome> {
  const pages = { draft: new Draft(reader, origin), revision, next, isFromLaterSnapshot: false };
  return readOn(reader, { newerThan: newerThan(reader.checkpoint) }, pages);
}

async function readOn(reader: Reader, request: ListRequest, pages: Pages): Promise<PagesOutcome> {
  let count = 0;
  let expiriesInARow = 0;
  let isWithinPage = false;
  const onPage = async (page: Page): Promise<void> => {
    isWithinPage = true;
    await addPage(pages, page);
    isWithinPage = false;
    count += 1;
    expiriesInARow = 0;
    if (page.next && pages.draft.mustEnd) throw ENOUGH;
  };
  const read = (revision: string, next?: NextPage): PagesOutcome => ({
    kind: 'read',
    pages: { ...pages, revision, next },
  });

  while (expiriesInARow < ATTEMPTS) {
    const where = pages.next ? { newerThan: request.newerThan, resume: pages.next } : request;
    let outcome: ListOutcome;
    try {
      outcome = await reader.source.list({ ...where, withinMs: reader.timeLeft() }, onPage);
    } catch (error) {
      const { revision, next } = pages;
      const metLimit = error === ENOUGH || (reader.timeLeft() <= 0 && !isWithinPage);
      if (!metLimit || revision === undefined || next === undefined) throw error;
      if (count > 0) return read(revision, next);
      // Not one page fitted in this run, so the next run asks for a smaller one.
      const { token, pageSize = 0 } = next;
      if (pageSize <= SMALL_PAGE) throw error;
      return read(revision, { token, pageSize: Math.ceil(pageSize / 8) });
    }
    if (outcome.kind === 'complete') return read(pages.revision ?? outcome.revision);
    if (outcome.kind === 'ahead') return outcome;
    if (outcome.token === undefined || pages.next === undefined) return { kind: 'expired' };
    pages.next = { ...pages.next, token: outcome.token };
    expiriesInARow += 1;
  }
  throw keepsExpiring();
}

/** The bound on revisions makes it safe to go on in a later snapshot: what is newer belongs to the next list. */
async function addPage(pages: Pages, page: Page): Promise<void> {
  pages.revision ??= page.revision;
  const { revision, draft } = pages;
  if (revision !== undefined && isNewer(revision, page.revision ?? revision)) throw unsureOfRestore(revision);
  await draft.addPage(page, revision);
  if (revision === undefined) draft.refuseIfTooLarge();
  pages.isFromLaterSnapshot ||= page.revision !== revision;
  pages.next = page.next;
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
