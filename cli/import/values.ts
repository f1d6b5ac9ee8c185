import yaml from 'js-yaml';
import { LogbookError, messageOf } from '../../lambda/errors.js';
import { isFields } from '../../lambda/settings.js';
import { loadYaml } from '../../lambda/yaml-limits.js';
import { MAX_DOCUMENT_BYTES, tooLarge } from './input.js';
import { type End, findEnd, parseJson, parseWhole } from './json-text.js';
import { hasPartOfEvent } from './shapes.js';

/** A JSON or YAML value, or a line of text, and the line on which it starts. A line to pass over has no `value`. */
export interface Found {
  line: number;
  value?: unknown;
  /** It is passed over, though it has an Event's JSON. */
  isUnread?: boolean;
}

interface OpenDocument {
  line: number;
  parts: string[];
  length: number;
  depth: number;
}

/** The start of a document that may go on over many lines, and not of `[INFO]` or `{pod}`. */
const DOCUMENT = /^\s*(\{\s*("|$)|\[\s*(\{|$))/;

/** JSON that starts a line and has one of these is no stray line of a log: if it does not parse, it is damaged. */
const TRACE_OF_OBJECT = /"metadata\\?"\s*:\s*\{|"items"/;

/** For a bare word such as NaN, V8 gives no position, and quotes the text from ten characters before it. */
function positionOfFault(message: string, json: string): number | undefined {
  const quoted = /, \.\.\."(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(message)?.[1];
  if (quoted !== undefined) return json.indexOf(quoted) + 10;
  const position = /at position (\d+)/.exec(message)?.[1];
  return position === undefined ? undefined : Number(position);
}

/** Finds JSON documents, over many lines or back to back. Any other line is handed on as text. */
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
      return yield { line, isUnread: hasPartOfEvent(text) };
    }

    let rest = text;
    while (this.#document || rest.trim() !== '') {
      if (!this.#document) {
        if (!DOCUMENT.test(rest)) return yield { line, value: rest };
        const value = rest.length === text.length ? parseWhole(text) : undefined;
        if (value !== undefined) return yield { line, value };
        this.#document = { line, parts: [], length: 0, depth: 0 };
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

  /** Takes the text up to where the document's brackets close. */
  #extend(text: string): End {
    const document = this.#document as OpenDocument;
    const end = findEnd(text, 0, document);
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
      return { line, value: parseJson(text) };
    } catch (error) {
      const isStrayLine = parts.length === 1 && !TRACE_OF_OBJECT.test(text) && !hasPartOfEvent(text);
      if (isStrayLine) return { line, value: text };
      const position = positionOfFault(messageOf(error), text);
      const faultLine = position === undefined ? line : line + text.slice(0, position).split('\n').length - 1;
      const cause =
        position === undefined ? 'the JSON that starts here is not valid' : 'the JSON is cut off or not valid';
      throw new LogbookError(
        `${this.#name}, line ${faultLine}: ${cause}. Copy the file again, or if it is a log, remove that line.`,
      );
    }
  }
}

/** JSON has its keys in quotes, and a log has no such lines. */
export function looksLikeYaml(firstLines: string[]): boolean {
  const first = firstLines.find((line) => line.trim() !== '') ?? '';
  return (
    !/^\s*[{[]/.test(first) &&
    firstLines.some((line) =>
      /^[\s-]{0,16}(apiVersion|involvedObject|involved_object|regarding|items):(\s|$)/.test(line),
    )
  );
}

/** Finds the documents of a YAML stream. */
export class YamlValues {
  readonly #name: string;
  #lines: string[] = [];
  #length = 0;
  #firstLine = 1;

  constructor(name: string) {
    this.#name = name;
  }

  *add(text: string): Generator<Found> {
    if (/^---(\s|$)/.test(text) && !this.#lines.at(-1)?.startsWith('%')) yield* this.end();
    this.#lines.push(text);
    this.#length += text.length + 1;
    if (this.#length > MAX_DOCUMENT_BYTES) throw tooLarge(`the YAML at line ${this.#firstLine} of ${this.#name}`);
  }

  *end(): Generator<Found> {
    const line = this.#firstLine;
    const lines = this.#lines;
    const characters = this.#length - lines.length;
    this.#firstLine += lines.length;
    this.#lines = [];
    this.#length = 0;
    const refuse = (cause: string, offset = 0): never => {
      throw new LogbookError(
        `${this.#name}, line ${line + offset}: ${cause}. Copy the file again, or save it with -o json.`,
      );
    };

    // kubectl writes YAML 1.1, in which these end a line. Our parser would take what follows for more of the text.
    const odd = lines.findIndex((text) => /[\x85\u2028\u2029]/.test(text));
    if (odd >= 0) refuse('it has a Unicode line separator, which YAML readers do not agree on', odd);
    // The default schema would turn times into Dates, which lose their microseconds.
    for (const value of loadYaml(lines.join('\n'), yaml.CORE_SCHEMA, refuse, characters)) {
      // Most beginnings of a YAML file are valid. kubectl writes a list's `kind` after its items.
      const isCut = isFields(value) && 'items' in value && 'apiVersion' in value && !('kind' in value);
      if (isCut) refuse('the file is cut off, within the list', lines.length - 1);
      if (typeof value === 'string' || typeof value === 'object') yield { line, value };
    }
  }
}
