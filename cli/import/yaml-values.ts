import yaml from 'js-yaml';
import { LogbookError } from '../../lambda/errors.js';
import { aliasGuard, exceededYamlLimit, MAX_DEPTH } from '../../lambda/yaml-limits.js';
import { MAX_DOCUMENT_BYTES, tooLarge } from './input.js';
import type { Found } from './json-values.js';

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
    const fault = (offset: number, cause: string): LogbookError =>
      new LogbookError(`${this.#name}, line ${line + offset}: ${cause}. Copy the file again, or save it with -o json.`);

    const refuse = (cause: string): never => {
      throw fault(0, cause);
    };

    let value: unknown;
    try {
      // The default schema would turn times into Dates, which lose their microseconds.
      value = yaml.load(lines.join('\n'), { schema: yaml.CORE_SCHEMA, listener: aliasGuard(characters, refuse) });
    } catch (error) {
      if (error instanceof LogbookError) throw error;
      const { reason, mark } = error as yaml.YAMLException;
      const isTooDeep = reason?.includes('maxDepth');
      throw fault(
        mark?.line ?? 0,
        isTooDeep ? `it is nested over ${MAX_DEPTH} levels deep` : `not valid YAML (${reason})`,
      );
    }
    if (typeof value === 'string') return yield { line, value };
    if (typeof value !== 'object' || value === null) return;
    // Most beginnings of a YAML file are valid. kubectl writes a list's `kind` after its items.
    if ('items' in value && 'apiVersion' in value && !('kind' in value)) {
      throw fault(lines.length - 1, 'the file is cut off, within the list');
    }
    const exceeded = exceededYamlLimit(value, characters);
    if (exceeded) refuse(exceeded);
    yield { line, value };
  }
}
