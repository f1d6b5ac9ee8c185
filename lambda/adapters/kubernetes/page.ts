// Most Events of a list were archived by an earlier run. Finding an item's end and its resourceVersion in the bytes
// is several times cheaper than parsing it, and makes no garbage. Whatever is used still goes through JSON.parse.

import type { KubeEvent } from '../../archive/event.js';
import type { Page } from '../../archive/ports.js';
import { isNewer, isRevision } from '../../archive/revision.js';
import { LogbookError } from '../../errors.js';

export interface ListPage extends Page {
  revision: string;
  /** The `continue` token, if more pages follow. */
  next: string | undefined;
}

type Span = [start: number, end: number];

interface Items {
  newer: Span[];
  older: number;
}

const [QUOTE, COMMA, COLON, BACKSLASH, SPACE] = [0x22, 0x2c, 0x3a, 0x5c, 0x20];
const [OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** Throws a SyntaxError unless the bytes are one whole list. Its Events are parsed as they are read. */
export function parsePage(bytes: Buffer, newerThan: string | undefined): ListPage {
  const cursor = new Cursor(bytes);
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

function findItems(cursor: Cursor, newerThan: string | undefined): Items {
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
function readRevision(cursor: Cursor): string {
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

/** A place in JSON text. Every byte of a multi-byte character is above 127, so none can pass for punctuation. */
class Cursor {
  at = 0;
  readonly #bytes: Buffer;
  #keyStart = 0;
  #keyEnd = 0;
  #hasEscape = false;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** The next byte that is not white space. */
  peek(): number | undefined {
    const bytes = this.#bytes;
    while (this.at < bytes.length && (bytes[this.at] as number) <= SPACE) this.at++;
    return bytes[this.at];
  }

  /** Steps into an object or an array. False if it is empty, and was left at once. */
  enter(open: number): boolean {
    this.#expect(open);
    return !this.#take(open === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
  }

  /** After a member: false if it was the last one, and `close` was passed. */
  next(close: number): boolean {
    if (this.#take(close)) return false;
    this.#expect(COMMA);
    return true;
  }

  readKey(): void {
    this.#expect(QUOTE);
    this.#hasEscape = false;
    this.#keyStart = this.at;
    this.at = this.#endOfString(this.at);
    this.#keyEnd = this.at - 1;
    this.#expect(COLON);
  }

  /** Whether the key that was just read is this ASCII name, however it is spelt. */
  keyIs(name: string): boolean {
    const start = this.#keyStart;
    if (this.#hasEscape) return JSON.parse(this.#bytes.toString('utf8', start - 1, this.#keyEnd + 1)) === name;
    if (this.#keyEnd - start !== name.length) return false;
    for (let at = 0; at < name.length; at++) if (this.#bytes[start + at] !== name.charCodeAt(at)) return false;
    return true;
  }

  parse(): unknown {
    const start = this.at;
    this.skip();
    return JSON.parse(this.#bytes.toString('utf8', start, this.at));
  }

  /** Moves to the comma or the bracket that ends the value here. */
  skip(): void {
    const bytes = this.#bytes;
    for (let at = this.at, depth = 0; at < bytes.length; ) {
      const byte = bytes[at++];
      if (byte === QUOTE) at = this.#endOfString(at);
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY ? depth-- === 0 : byte === COMMA && depth === 0) {
        this.at = at - 1;
        return;
      }
    }
    throw new SyntaxError('cut off');
  }

  #endOfString(from: number): number {
    const bytes = this.#bytes;
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte !== BACKSLASH) continue;
      this.#hasEscape = true;
      at++;
    }
    throw new SyntaxError('cut off');
  }

  #take(byte: number): boolean {
    const isThere = this.peek() === byte;
    if (isThere) this.at++;
    return isThere;
  }

  #expect(byte: number): void {
    if (!this.#take(byte)) throw new SyntaxError('not a list');
  }
}
