/** As `Map.groupBy`, which Node 20 lacks. An item may have several keys. */
export function groupBy<T, Key>(items: Iterable<T>, keysOf: (item: T) => Key | Key[]): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    for (const key of new Set([keysOf(item)].flat() as Key[])) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)?.push(item);
    }
  }
  return groups;
}
