import { compileGlob } from './globs.js';

/** One field of an entry. It matches when any of its globs does, and an absent value counts as empty. */
export interface Condition<Subject> {
  read(subject: Subject): string | undefined;
  globs: string | string[];
}

/** The `include` and `exclude` of rules and of routes. An entry matches when all its conditions do. */
export function compileFilter<Entry, Subject>(
  { include, exclude = [] }: { include?: Entry[]; exclude?: Entry[] },
  conditionsOf: (entry: Entry) => Condition<Subject>[],
): (subject: Subject) => boolean {
  const isIncluded = include ? anyOf(include.map(conditionsOf)) : (): boolean => true;
  const isExcluded = anyOf(exclude.map(conditionsOf));
  return (subject) => isIncluded(subject) && !isExcluded(subject);
}

function anyOf<Subject>(entries: Condition<Subject>[][]): (subject: Subject) => boolean {
  const compiled = entries.map((conditions) => conditions.map(compileCondition));
  return (subject) => compiled.some((tests) => tests.every((test) => test(subject)));
}

function compileCondition<Subject>({ read, globs }: Condition<Subject>): (subject: Subject) => boolean {
  const compiled = [globs].flat().map(compileGlob);
  return (subject) => {
    const text = read(subject) ?? '';
    return compiled.some((matches) => matches(text));
  };
}
