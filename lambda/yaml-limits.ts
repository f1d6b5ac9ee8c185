import yaml, { type LoadOptions, type Schema } from 'js-yaml';
import { KIB } from './sizes.js';

/** Whatever walks a value after this check may recurse. */
export const MAX_DEPTH = 100;

export const NESTED_TOO_DEEP = `it is nested over ${MAX_DEPTH} levels deep`;

/** A small file may repeat a list many times, and a large one may grow by a factor. */
const FREE_SIZE = 64 * KIB;
const MAX_GROWTH = 4;

/** `line` counts from 0, and is absent where the fault is the whole text's. */
type Refuse = (cause: string, line?: number) => never;

/** The documents of a text that are not empty, each safe to walk. `length` is how much of the text earns an allowance. */
export function loadYaml(text: string, schema: Schema, refuse: Refuse, length = text.length): unknown[] {
  let documents: unknown[];
  try {
    documents = yaml.loadAll(text, undefined, { schema, listener: aliasGuard(length, refuse) });
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    refuse(error.reason.includes('maxDepth') ? NESTED_TOO_DEEP : `not valid YAML (${error.reason})`, error.mark?.line);
  }
  const exceeded = documents.map(yamlAllowance(length)).find(Boolean);
  if (exceeded) refuse(exceeded);
  return documents.filter((it) => it !== null);
}

/**
 * Why a parsed value is not safe to walk, or undefined. A few aliases of aliases stand for billions of values, and an
 * alias may hold itself. The time taken grows only with `sourceLength`, the length of the text that was parsed.
 */
export function exceededYamlLimit(value: unknown, sourceLength: number): string | undefined {
  return yamlAllowance(sourceLength)(value);
}

/** A listener for js-yaml, which itself spells out a list of aliases that is used as a key. */
function aliasGuard(sourceLength: number, refuse: Refuse): LoadOptions['listener'] {
  const spend = yamlAllowance(sourceLength);
  return (event, { kind, result }) => {
    const isAlias = event === 'close' && kind === null;
    const exceeded = isAlias ? spend(result) : undefined;
    if (exceeded) refuse(exceeded);
  };
}

/** The check for any number of values of one source, which share its allowance. */
function yamlAllowance(sourceLength: number): (value: unknown) => string | undefined {
  let left = FREE_SIZE + MAX_GROWTH * sourceLength;
  const check = (value: unknown, parents: unknown[]): string | undefined => {
    left -= typeof value === 'string' ? 1 + value.length : 1;
    if (left < 0) return 'its aliases repeat far too much';
    if (typeof value !== 'object' || value === null) return undefined;
    if (parents.includes(value)) return 'an alias holds itself';
    if (parents.length >= MAX_DEPTH) return NESTED_TOO_DEEP;
    const path = [...parents, value];
    for (const child of Array.isArray(value) ? value : Object.entries(value).flat()) {
      const exceeded = check(child, path);
      if (exceeded) return exceeded;
    }
    return undefined;
  };
  return (value) => check(value, []);
}
