import yaml from 'js-yaml';
import { LogbookError } from '../../lambda/errors.js';
import { isFields } from '../../lambda/settings.js';
import { loadYaml } from '../../lambda/yaml-limits.js';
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
    const refuse = (cause: string, offset = 0): never => {
      throw new LogbookError(
        `${this.#name}, line ${line + offset}: ${cause}. Copy the file again, or save it with -o json.`,
      );
    };

    // The default schema would turn times into Dates, which lose their microseconds.
    for (const value of loadYaml(lines.join('\n'), yaml.CORE_SCHEMA, refuse, characters)) {
      // Most beginnings of a YAML file are valid. kubectl writes a list's `kind` after its items.
      const isCut = isFields(value) && 'items' in value && 'apiVersion' in value && !('kind' in value);
      if (isCut) refuse('the file is cut off, within the list', lines.length - 1);
      if (typeof value === 'string' || typeof value === 'object') yield { line, value };
    }
  }
}
