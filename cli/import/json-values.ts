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
    const line = ++this.#line;
    // `kubectl cluster-info dump` puts each container's log between its lists.
    if (this.#isInPodLog || text.startsWith('==== START logs for ')) {
      this.#isInPodLog = !text.includes('==== END logs for ');
      return yield { line };
    }

    for (let rest = text; this.#document || rest.trim() !== ''; ) {
      if (!this.#document) {
        const start = /^\s*[{[]/.test(rest) && (DOCUMENT.test(rest) || !rest.includes('{"')) ? 0 : rest.indexOf('{"');
        const isRestOfEvent = start > 0 && /^[^{]*"\w+":$/.test(rest.slice(0, start)) && TRACE_OF_EVENT.test(rest);
        if (isRestOfEvent) throw this.#damaged(line, 'it holds only a part of an Event');
        const value = start < 0 ? undefined : tryParse(rest.slice(start));
        if (value !== undefined) return yield { line, value };
        const isDocument = DOCUMENT.test(rest) || (start > 0 && TRACE_OF_EVENT.test(rest));
        if (!isDocument && TRACE_OF_EVENT.test(rest)) throw this.#damaged(line, 'it holds only a part of an Event');
        if (!isDocument) return yield { line };
        this.#document = { line, parts: [], length: 0, depth: 0 };
        rest = rest.slice(start);
      }
      const end = this.#extend(rest);
      if (end === 'open') return;
      yield this.#close();
      if (end === 'broken') return;
      rest = rest.slice(end).replace(/^\s*,/, '');
    }
  }

  end(): Found[] {
    if (!this.#document) return [];
    throw new LogbookError(
      `${this.#name}, line ${this.#line}: the file is cut off, within the JSON that starts on line ` +
        `${this.#document.line}. Copy it again, or if it is a log, remove that line.`,
    );
  }

  /** Takes the text up to where the document's brackets close, and gives that offset. */
  #extend(text: string): number | 'open' | 'broken' {
    const document = this.#document as OpenDocument;
    let end: number | 'open' | 'broken' = 'open';
    let isInString = false;
    for (let at = 0; at < text.length && end === 'open'; at++) {
      const char = text[at];
      if (char === '"') isInString = !isInString;
      else if (isInString) at += char === '\\' ? 1 : 0;
      else if (char === '{' || char === '[') document.depth += 1;
      else if ((char === '}' || char === ']') && --document.depth === 0) end = at + 1;
    }
    document.parts.push(typeof end === 'number' ? text.slice(0, end) : text);
    document.length += (document.parts.at(-1) as string).length + 1;
    if (document.length > MAX_DOCUMENT_BYTES) throw tooLarge(`the JSON at line ${document.line} of ${this.#name}`);
    // No JSON string goes on over a line's end.
    return isInString ? 'broken' : end;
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

function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
