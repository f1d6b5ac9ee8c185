// Most Events of a list were archived by an earlier run. Finding an item's end and its resourceVersion in the bytes
// is several times cheaper than parsing it, and makes no garbage. Whatever is used still goes through JSON.parse.

import type { Page } from '../collect/event-source.js';
import { LogbookError } from '../errors.js';
import { isNewer, isRevision, type KubeEvent } from '../model/event.js';
import { CLOSE_ARRAY, CLOSE_OBJECT, JsonCursor, OPEN_ARRAY, OPEN_OBJECT } from './json-cursor.js';

export interface ListPage extends Pick<Page, 'events' | 'older'> {
  revision: string;
  /** The `continue` token, if more pages follow. */
  next: string | undefined;
}

type Span = [start: number, end: number];

interface Items {
  newer: Span[];
  older: number;
}

/** Throws a SyntaxError unless the bytes are one whole list. Its Events are parsed as they are read. */
export function parsePage(bytes: Buffer, newerThan: string | undefined): ListPage {
  const cursor = new JsonCursor(bytes);
  let metadata: { resourceVersion?: unknown; continue?: string } | null | undefined;
  let items: Items | undefined;
  // As in JSON.parse, the last of two equal keys counts.
  for (let more = cursor.enter(OPEN_OBJECT); more; more = cursor.next(CLOSE_OBJECT)) {
    cursor.readKey();
    if (cursor.keyIs('metadata')) metadata = cursor.parse() as typeof metadata;
    else if (!cursor.keyIs('items')) cursor.skip();
    else if (cursor.peek() === OPEN_ARRAY) items = findItems(cursor, newerThan);
    else items = cursor.parse() === null ? { newer: [], older: 0 } : undefined;
  }
  const revision = metadata?.resourceVersion;
  if (cursor.peek() !== undefined || !isRevision(revision) || !items) throw new SyntaxError('not a list');
  return { revision, next: metadata?.continue || undefined, events: parseEach(bytes, items.newer), older: items.older };
}

/** About how many Events begin in the first part of a list. Within a string, the quotes would be escaped. */
export function countEventsIn(start: Buffer): number {
  const key = '"involvedObject":';
  let count = 0;
  for (let at = start.indexOf(key); at >= 0; at = start.indexOf(key, at + 1)) count++;
  return count;
}

function findItems(cursor: JsonCursor, newerThan: string | undefined): Items {
  const items: Items = { newer: [], older: 0 };
  for (let more = cursor.enter(OPEN_ARRAY); more; more = cursor.next(CLOSE_ARRAY)) {
    const start = cursor.at;
    const revision = readRevision(cursor);
    if (newerThan === undefined || isNewer(revision, newerThan)) items.newer.push([start, cursor.at]);
    else items.older += 1;
  }
  return items;
}

/** Passes over one Event, and gives what `revisionOf` would. */
function readRevision(cursor: JsonCursor): string {
  let revision: unknown;
  for (let more = cursor.enter(OPEN_OBJECT); more; more = cursor.next(CLOSE_OBJECT)) {
    cursor.readKey();
    const isMetadata = cursor.keyIs('metadata');
    if (isMetadata) revision = undefined;
    if (!isMetadata || cursor.peek() !== OPEN_OBJECT) {
      cursor.skip();
      continue;
    }
    for (let field = cursor.enter(OPEN_OBJECT); field; field = cursor.next(CLOSE_OBJECT)) {
      cursor.readKey();
      if (cursor.keyIs('resourceVersion')) revision = cursor.parse();
      else cursor.skip();
    }
  }
  return typeof revision === 'string' ? revision : '';
}

function* parseEach(bytes: Buffer, spans: Span[]): Generator<KubeEvent> {
  try {
    for (const [start, end] of spans) yield JSON.parse(bytes.toString('utf8', start, end));
  } catch {
    throw new LogbookError('a list held an Event that is not valid JSON. Check for a proxy that rewrites replies.');
  }
}
