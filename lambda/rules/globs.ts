import { RE2JS } from 're2js';
import { closestName } from '../settings.js';
import type { Subject } from './apply.js';

const SPECIAL = /[*?\\]/;
const USUAL_TYPES = ['Normal', 'Warning'];

/** `*` is any text and `?` any one character. A backslash makes the next character plain. */
export function compileGlob(glob: string): (text: string) => boolean {
  if (!SPECIAL.test(glob)) return (text) => text === glob;
  const wildcards: Record<string, string> = { '*': '.*', '?': '.' };
  const source = glob.replace(/\\(.)|./gsu, (char, escaped) => wildcards[char] ?? RE2JS.quote(escaped ?? char));
  const compiled = RE2JS.compile(source, RE2JS.DOTALL);
  return (text) => compiled.testExact(text);
}

/**
 * Why a glob is most likely a typo, which would match nothing: in `include`, that loses Events for good and in silence.
 * A backslash in front says that it is meant.
 */
export function likelyTypo(field: keyof Subject, glob: string): string | undefined {
  if (field === 'message' || glob.startsWith('\\')) return undefined;
  if (glob !== glob.trim()) return 'starts or ends with a space. Remove it';
  if (glob === 'null') return "is null. Write '' to match an absent field";
  if (/[^ -~]/.test(glob) && field !== 'name') return 'has a character that is not plain ASCII. Type it again';
  if (field === 'namespace' && /[^a-z0-9*?\\-]/.test(glob)) {
    return 'has a character that no namespace has. Use lower case, and a list such as [a, b] for several';
  }
  if (field === 'kind' && /^[a-z]/.test(glob)) return 'starts in lower case, and case matters. Write it as in Pod';
  const type = field === 'type' && !SPECIAL.test(glob) ? closestName(glob, USUAL_TYPES) : undefined;
  return type === undefined || type === glob ? undefined : `is not quite ${type}. Correct it`;
}
