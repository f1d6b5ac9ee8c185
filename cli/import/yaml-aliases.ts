import { MAX_DEPTH } from './limits.js';

/** In characters. Any document may grow by this much, so that a small one can share what it likes. */
const FREE_GROWTH = 16_000_000;
const CHARACTERS_PER_VALUE = 8;

/** Why a document of this length cannot be written out with its aliases in place, if it cannot. */
export function findAliasFault(document: unknown, characters: number): string | undefined {
  const ancestors: object[] = [];
  let charactersLeft = FREE_GROWTH + 4 * characters;

  function visit(value: unknown): string | undefined {
    charactersLeft -= CHARACTERS_PER_VALUE + (typeof value === 'string' ? value.length : 0);
    if (charactersLeft < 0) return 'its aliases repeat far too much';
    if (typeof value !== 'object' || value === null) return undefined;
    if (ancestors.includes(value)) return 'an alias holds itself';
    if (ancestors.length === MAX_DEPTH) return `it is nested over ${MAX_DEPTH} levels deep`;

    ancestors.push(value);
    for (const [key, member] of Object.entries(value)) {
      charactersLeft -= key.length;
      const fault = visit(member);
      if (fault) return fault;
    }
    ancestors.pop();
    return undefined;
  }
  return visit(document);
}
