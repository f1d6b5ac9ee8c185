import { LogbookError, messageOf } from '../../lambda/errors.js';
import { MAX_DOCUMENT_BYTES, tooLarge } from './input.js';

/** A JSON or YAML value and the line on which it starts. A line that holds none gives one with no `value`. */
export interface Found {
  line: number;
  value?: unknown;
}

interface OpenDocument {
  line: number;
  parts: string[];
  length: number;
  depth: number;
}

/** A line is dealt with whole, with or without a value, or a document starts in it. */
type Beginning = { kind: 'line'; value?: unknown } | { kind: 'document'; at: number };

/** What a line does to the open document. It is broken if it ends within a string, which JSON does not allow. */
type End = { kind: 'closed'; at: number } | { kind: 'open' } | { kind: 'broken' };

const PART_OF_EVENT = 'it holds only a part of an Event';

/** The start of a document that may go on over many lines, and not of `[INFO]` or `{pod}`. */
const DOCUMENT = /^\s*(\{\s*("|$)|\[\s*(\{|$))/;

/** A part of an Event, also within a string. A line with one must not be skipped just because it does not parse. */
const TRACE_OF_EVENT = /"(involvedObject|regarding|metadata)\\?"\s*:\s*\{|\{"verb":|"reportingInstance\\?":/;

/** Finds JSON in text: documents over many lines, values back to back, and values after a log's own prefix. */
export class JsonValues {
  readonly #name: string;
  #line = 0;
  #document: OpenDocument | undefined;
  #isInPodLog = false;

  constructor(name: string) {
    this.#name = name;
  }

  *add(text: string): Generator<Found> {
    this.#line += 1;
    const line = this.#line;
    // `kubectl cluster-info dump` puts each container's log between its lists.
    if (this.#isInPodLog || text.startsWith('==== START logs for ')) {
      this.#isInPodLog = !text.includes('==== END logs for ');
      return yield { line };
    }

    let rest = text;
    while (this.#document || rest.trim() !== '') {
      if (!this.#document) {
        const beginning = this.#begin(rest);
        if (beginning.kind === 'line') return yield { line, value: beginning.value };
        this.#document = { line, parts: [], length: 0, depth: 0 };
        rest = rest.slice(beginning.at);
      }
      const end = this.#extend(rest);
      if (end.kind === 'open') return;
      yield this.#close();
      if (end.kind === 'broken') return;
      rest = rest.slice(end.at).replace(/^\s*,/, '');
    }
  }

  end(): Found[] {
    if (!this.#document) return [];
    throw new LogbookError(
      `${this.#name}, line ${this.#line}: the file is cut off, within the JSON that starts on line ` +
        `${this.#document.line}. Copy it again, or if it is a log, remove that line.`,
    );
  }

  #begin(text: string): Beginning {
    const at = startOfJson(text);
    const hasPrefix = at > 0;
    const followsKey = hasPrefix && /^[^{]*"\w+":$/.test(text.slice(0, at));
    if (followsKey && TRACE_OF_EVENT.test(text)) throw this.#damaged(this.#line, PART_OF_EVENT);

    const value = at < 0 ? undefined : tryParse(text.slice(at));
    if (value !== undefined) return { kind: 'line', value };
    if (DOCUMENT.test(text)) return { kind: 'document', at };
    if (!TRACE_OF_EVENT.test(text)) return { kind: 'line' };
    if (hasPrefix) return { kind: 'document', at };
    throw this.#damaged(this.#line, PART_OF_EVENT);
  }

  /** Takes the text up to where the document's brackets close. */
  #extend(text: string): End {
    const document = this.#document as OpenDocument;
    const end = findEnd(text, document);
    const part = end.kind === 'closed' ? text.slice(0, end.at) : text;
    document.parts.push(part);
    document.length += part.length + 1;
    if (document.length > MAX_DOCUMENT_BYTES) throw tooLarge(`the JSON at line ${document.line} of ${this.#name}`);
    return end;
  }

  #close(): Found {
    const { line, parts } = this.#document as OpenDocument;
    this.#document = undefined;
    const text = parts.join('\n');
    try {
      return { line, value: JSON.parse(text) };
    } catch (error) {
      if (parts.length === 1 && !TRACE_OF_EVENT.test(text) && !text.includes('"items"')) return { line };
      const position = /at position (\d+)/.exec(messageOf(error))?.[1];
      if (position === undefined) throw this.#damaged(line, 'the JSON that starts here is not valid');
      throw this.#damaged(
        line + text.slice(0, Number(position)).split('\n').length - 1,
        'the JSON is cut off or not valid',
      );
    }
  }

  #damaged(line: number, cause: string): LogbookError {
    return new LogbookError(
      `${this.#name}, line ${line}: ${cause}. Copy the file again, or if it is a log, remove that line.`,
    );
  }
}

/** The offset after any prefix that a log has added, or -1. */
function startOfJson(text: string): number {
  if (DOCUMENT.test(text)) return 0;
  const firstObject = text.indexOf('{"');
  const startsWithBracket = /^\s*[{[]/.test(text);
  return firstObject < 0 && startsWithBracket ? 0 : firstObject;
}

/** Keeps the document's `depth` in step with the brackets that it passes. */
function findEnd(text: string, document: OpenDocument): End {
  let isInString = false;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') {
      isInString = !isInString;
    } else if (isInString) {
      if (char === '\\') at++;
    } else if (char === '{' || char === '[') {
      document.depth += 1;
    } else if (char === '}' || char === ']') {
      document.depth -= 1;
      if (document.depth === 0) return { kind: 'closed', at: at + 1 };
    }
  }
  return { kind: isInString ? 'broken' : 'open' };
}

function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
