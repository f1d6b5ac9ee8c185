import { type Credential, credentialNamedBy } from './keys.js';
import { NEWLINE, QUOTE } from './values.js';

/** Where a value may start. `before` and `after` are cut short, so that judging a place takes a fixed time. */
export interface Place {
  /** The text in front of the key. */
  before: string;
  key: string;
  /** The value, and what follows it. */
  after: string;
}

const END = String.raw`(?:[\]}),;.:]{0,8}(?:\s|$|${QUOTE}(?!\w)|${NEWLINE})|[,;&][\w-]{1,40}[:=]|[\]}],)`;
const wholeValue = (source: string, flags = ''): RegExp =>
  new RegExp(`^(?:${QUOTE}(?:${source})${QUOTE}|(?:${source})${END})`, flags);

const NOTHING = wholeValue(String.raw`true|false|null|nil|<nil>|<none>|\*+|\[redacted\]`, 'i');
const VARIABLE = wholeValue(String.raw`\$\{\w+\}|\$\(\w+\)|\$[A-Z]+_[A-Z_]+`);
const PATH = wholeValue(String.raw`(?:~|\.{1,2})?(?:/[a-z\d_.-]+)+|[\w./-]+\.(?:key|pem|json)`);
const OBJECT_NAME = wholeValue(String.raw`(?![\da-f]{20})[a-z\d][a-z\d.-]*(?:/[a-z\d.-]+)?`);
const STRUCTURE = new RegExp(String.raw`^(?:&?[\w.]*[A-Z]\w*\{\w+:|map\[|\{(?:\s|\}|${QUOTE}|\w+:|${NEWLINE})|\[\])`);
const PORT_OR_TAG = wholeValue(String.raw`\d{1,5}(?:/\S*)?|v\d+|v?\d+\.\d[\w.-]*|latest`);
const ADDRESS = /(?:\barn:|\bsystem:|:\/\/|\b(?:[Ii]mage|reference)[ =:]+\\*"?)[^\s",]*$/;

const WORD = "[A-Za-z][a-z]{0,19}(?:[A-Z][a-z]{2,15}){0,6}(?:['/-][a-z]{1,15}){0,3}|[A-Z]{2,5}";
const ANY_WORD = new RegExp(String.raw`^\[?(?:${WORD}|\d{1,3}|oauth2|x509|https?://\S*)${END}`);
const SEVERAL_WORDS = /^\S+ (?![\w.-]+[:=]\S)\S/;
const NAME_THEN_WORDS = /^\\*"[a-z\d./-]+\\*" (?:not|is|does|already) /;

/** What follows "password:" or "--password" in an error. Any other word there could be the password. */
const USUAL_WORDS = `
  a an and are argument at bad can cannot can't connection context could couldn't denied does doesn't empty EOF error exit expected
  expired failed field file flag for forbidden from has if in incorrect instead invalid is it key may missing must no
  not on open option or permission provided read required requires rpc secret secrets should the timed timeout to too
  unable unauthorized unexpected unknown unsupported value via was when will with without wrong yes`;
const USUAL_WORD = new RegExp(`^(?:${USUAL_WORDS.trim().split(/\s+/).join('|')})${END}`, 'i');

export const isWord = (text: string): boolean => ANY_WORD.test(text);

/** Some keys say more by where they stand: in a mount's options, or as the second word of "API key". */
function credentialAt({ before, key, after }: Place): Credential | undefined {
  const isOption = /[;,?&]$/.test(before) && /^(?:pwd|pass|secret)$/i.test(key) && !/^\\*"/.test(after);
  if (isOption) return 'password';
  const isSecondWord = /^key$/i.test(key) && /\b(?:api|access|secret|license) $/i.test(before);
  return isSecondWord ? 'reference' : credentialNamedBy(key);
}

/** The key names no credential, or its value only says where one is. */
export function isOrdinaryValue(place: Place): boolean {
  const { after } = place;
  const credential = credentialAt(place);
  if (credential === undefined || NOTHING.test(after) || VARIABLE.test(after)) return true;
  if (credential === 'password') return false;
  return PATH.test(after) || (credential === 'reference' && OBJECT_NAME.test(after));
}

export function isOrdinaryField(place: Place): boolean {
  return isOrdinaryValue(place) || STRUCTURE.test(place.after);
}

/** An image's tag, a host's port or a part of an ARN also follows a colon. */
export function isOrdinaryInMap(place: Place): boolean {
  if (isOrdinaryField(place) || ADDRESS.test(place.before) || hasScheme(place)) return true;
  return credentialNamedBy(place.key) !== 'password' && PORT_OR_TAG.test(place.after);
}

/** Go joins errors with colons, as in "failed to fetch token: context deadline exceeded". */
export function isOrdinaryInSentence(place: Place): boolean {
  const { before, key, after } = place;
  if (isOrdinaryField(place) || USUAL_WORD.test(after) || NAME_THEN_WORDS.test(after)) return true;
  const isObjectName = /(?:^|[\s"])[\w/-]+\/$/.test(before) && key.includes('-');
  if (isObjectName && isWord(after)) return true;
  if (credentialNamedBy(key) === 'password') return false;
  return hasScheme(place) || (isWord(after) && (/[a-z] $/i.test(before) || SEVERAL_WORDS.test(after)));
}

export function isOrdinaryArgument({ after }: Place): boolean {
  return after.startsWith('-') || [NOTHING, VARIABLE, USUAL_WORD].some((it) => it.test(after));
}

/** As in `Authorization: Basic [redacted]`, where the scheme is worth keeping. */
export function hasScheme({ after }: Place): boolean {
  return /^[\\"'[]*[\w-]+\s+\[redacted\]/.test(after);
}
