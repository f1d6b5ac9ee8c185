import { USUAL_TYPES } from '../model/event.js';
import { closestName } from '../settings.js';
import type { RuleFields } from './apply.js';
import { isPlain } from './globs.js';

/**
 * Why a glob is most likely a typo, which would match nothing: in `include`, that loses Events for good and in silence.
 * A backslash in front says that it is meant.
 */
export function likelyTypo(field: keyof RuleFields, glob: string): string | undefined {
  if (field === 'message' || glob.startsWith('\\')) return undefined;
  if (glob !== glob.trim()) return 'starts or ends with a space. Remove it';
  if (isRegularExpression(field, glob)) return `is a regular expression, but this field takes globs. ${listFor(glob)}`;
  if (glob === 'null') return "is null. Write '' to match an absent field";
  if (/[^ -~]/.test(glob) && field !== 'name') return 'has a character that is not plain ASCII. Type it again';
  if (field === 'namespace' && /[^a-z0-9*?\\-]/.test(glob)) {
    return 'has a character that no namespace has. Use lower case, and a list such as [a, b] for several';
  }
  if (glob.includes(',') && field !== 'name') return `has a comma. ${listFor(glob.replace(/ *, */g, '|'))}`;
  if (field === 'kind' && /^[a-z]/.test(glob)) return 'starts in lower case, and case matters. Write it as in Pod';
  const type = field === 'type' && isPlain(glob) ? closestName(glob, USUAL_TYPES) : undefined;
  return type === undefined || type === glob ? undefined : `is not quite ${type}. Correct it`;
}

function isRegularExpression(field: keyof RuleFields, glob: string): boolean {
  const unescaped = glob.replace(/\\[^dws]/g, '_');
  if (/[|^$[\]{}+]|^\(|\)[?*]|\\[dws]/.test(unescaped)) return true;
  // `ip-10-0-1-5.*` and `ebs.csi.*` are good globs, but no name has a dot at its start or after a hyphen.
  const mayHoldDots = field === 'name' || field === 'component';
  return (mayHoldDots ? /(?:^|-)\.\*/ : /\.\*/).test(unescaped);
}

/** The globs that say the same, where that takes no more than one group of alternatives. */
function listFor(expression: string): string {
  const [, start = '', choices = expression, end = ''] =
    /^([^|()]*)\((?:\?:)?([^()]*)\)([^|()?*]*)$/.exec(expression) ?? [];
  const globs = choices.split('|').map((choice) =>
    `${start}${choice.trim()}${end}`
      .replace(/^\^|\$$/g, '')
      .replace(/\.[*+]/g, '*')
      .replaceAll('\\.', '.'),
  );
  if (!globs.every((it) => /^[\w*./: -]+$/.test(it)))
    return 'Write a list with * for any text, such as [BackOff, Failed*]';
  return `Write [${globs.map((it) => (/^[\w][\w*./-]*$/.test(it) ? it : `'${it}'`)).join(', ')}]`;
}
