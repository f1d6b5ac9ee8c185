import { distance } from 'fastest-levenshtein';

/** The known name that `given` is a likely slip for: one of case, of separators, or of up to two letters. */
export function closestName(given: string, known: readonly string[]): string | undefined {
  const plain = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[-_\s]/g, '')
      .slice(0, 100);
  const ranked = known.map((name) => ({ name, edits: distance(plain(given), plain(name)) }));
  const [best] = ranked.sort((a, b) => a.edits - b.edits);
  return best && best.edits <= Math.min(2, best.name.length / 2) ? best.name : undefined;
}

export function didYouMean(given: string, known: readonly string[]): string {
  const closest = closestName(given, known);
  return closest === undefined ? `Use one of: ${known.join(', ')}.` : `Did you mean ${closest}?`;
}
