import { type Credential, credentialNamedBy } from './keys.js';
import { NEWLINE, QUOTE } from './values.js';
import { END, isUsualWord, isWord, looksGenerated, looksMadeUp } from './words.js';

/** Where a value may start. `before` and `after` are cut short, so that judging a place takes a fixed time. */
export interface Place {
  /** The text in front of the key. */
  before: string;
  key: string;
  /** The value, and what follows it. */
  after: string;
}

const { raw } = String;
const wholeValue = (source: string, flags = ''): RegExp =>
  new RegExp(`^(?:${QUOTE}(?:${source})${QUOTE}|(?:${source})${END})`, flags);

const MASKED = wholeValue(raw`<nil>|<none>|<set to the key|\*+|\[redacted\]`, 'i');
const NOTHING = wholeValue(raw`(?:true|false|null|nil)(?! \w+(?![\w.-]*[:=]))`, 'i');
const VARIABLE = wholeValue(raw`\$\{\w+\}|\$\(\w+\)|\$[A-Z]+_[A-Z_]+`);
const PATH = wholeValue(raw`(?:~|\.{1,2})?(?:/[a-z\d_.-]+)+|[\w./-]+\.(?:key|crt|pem|json)`);
const SETTING = wholeValue(
  raw`\d{1,2}|\d{1,6}(?:m?s|[mhd])|none|enabled|disabled|basic|bearer|oidc|oauth2?|ldap|iam`,
  'i',
);
const NAME = raw`(?![\da-f]{20})[a-z\d][a-z\d.-]*`;
const OBJECT_NAME = wholeValue(raw`\[?${NAME}(?:/${NAME})?`);
const NAMESPACED_NAME = wholeValue(`[a-z][a-z-]*\\d?/${NAME}`);
const STRUCTURE = new RegExp(raw`^(?:&?[\w.]*[A-Z]\w*\{\w+:|map\[|\{(?:\s|\}|${QUOTE}|\w+:|${NEWLINE})|\[\])`);
const PORT_OR_TAG = wholeValue(raw`\d{1,5}(?:/\S*)?|v\d+|v?\d+\.\d[\w.-]*|latest`);
const ADDRESS = /(?:\barn:|\bsystem:|:\/\/|\b(?:[Ii]mage|reference)[ =:]+\\*"?)[^\s",]*$/;

/** What stands in front of a key in a sentence. */
const FAILURE = /\b(?:(?:failed|unable) to|cannot|can't|could ?n[o']t|error|[a-z]{3,}ing) (?:[\w-]+ ){0,4}$/i;
const USE = /\b(?:with|using) (?:[\w-]+ )?$/i;
const ACT_ON_OBJECT = /\b(?:get|fetch|find|read|load|creat|updat|delet|sync|mount|miss)(?:e|t?ing|ed)? (?:the )?$/i;

/** Some keys say more by where they stand: in a mount's options, or as the second word of "API key". */
export function credentialAt({ before, key, after }: Place): Credential | undefined {
  const isOption = /(?:[;,?&]|-o )$/.test(before) && /^(?:pwd|pass|secret)$/i.test(key) && !/^\\*"/.test(after);
  if (isOption) return 'password';
  if (/^key$/i.test(key) && /\bsecret $/i.test(before)) return 'reference';
  const [firstWord = ''] = /\b(?:api|access|license|client) $/i.exec(before) ?? [];
  return credentialNamedBy(firstWord.replace(' ', '_') + key);
}

/** The key names no credential, or its value only says where one is. */
export function isOrdinaryValue(place: Place): boolean {
  const { after } = place;
  const credential = credentialAt(place);
  if (credential === undefined || isPlaceholder(after)) return true;
  if (credential === 'password') return false;
  if (PATH.test(after) || SETTING.test(after)) return true;
  if (credential === 'hint') return !looksGenerated(after) || /^[\\"']*\w+:\/\//.test(after);
  return credential === 'reference' ? OBJECT_NAME.test(after) : namesSecret(place);
}

function isPlaceholder(value: string): boolean {
  return MASKED.test(value) || NOTHING.test(value) || VARIABLE.test(value);
}

/** A secret can look like a name, so it takes more than that: a namespace, or a sentence about the object. */
function namesSecret({ before, key, after }: Place): boolean {
  if (!/^secret(?:_?id)?$/i.test(key) || !OBJECT_NAME.test(after)) return false;
  return NAMESPACED_NAME.test(after) || ACT_ON_OBJECT.test(before) || /^\S+ (?:not|does|already) /.test(after);
}

export function isOrdinaryField(place: Place): boolean {
  return isOrdinaryValue(place) || STRUCTURE.test(place.after) || hasScheme(place);
}

/** An image's tag, a host's port or a part of an ARN also follows a colon. */
export function isOrdinaryInMap(place: Place): boolean {
  if (isOrdinaryField(place) || ADDRESS.test(place.before)) return true;
  return credentialNamedBy(place.key) !== 'password' && PORT_OR_TAG.test(place.after);
}

/** Go joins errors with colons, as in "failed to fetch token: context deadline exceeded". */
export function isOrdinaryAfterColon(place: Place): boolean {
  const { before, key, after } = place;
  const isObjectName = (/(?:^|[\s"])[\w/-]+\/$/.test(before) && key.includes('-')) || /-\d{5,}(?:-|$)/.test(key);
  const isFromMysql = before.endsWith('(using ') && /^(?:YES|NO)\)/.test(after);
  return isOrdinaryField(place) || isFromMysql || (isObjectName && isWord(after)) || readsAsError(place);
}

/** One word could be the password, whichever word it is. It takes a failure in front, or several words of an error. */
function readsAsError(place: Place): boolean {
  const { before, after } = place;
  const isPassword = credentialAt(place) === 'password';
  const startsWell = isUsualWord(after) || (!isPassword && isWord(after));
  const isInSentence = /[a-z] $/i.test(before) && !USE.test(before);
  if (!startsWell) return false;
  if (isInSentence && FAILURE.test(before)) return true;

  const words = wordsOfClause(after);
  if (words.some(looksGenerated)) return false;
  if (isPassword) return isUsualWord(words[1] ?? '') || /^ERROR \d/.test(after);
  return isInSentence || (words.length > 1 && words.some(isUsualWord));
}

const CLAUSE_END = new RegExp(`${NEWLINE}|: (?<= .*: )|[,;]| [\\w.-]+=`);
const wordsOfClause = (text: string): string[] => (text.split(CLAUSE_END, 1)[0] ?? '').split(' ');

/** In "flag --password is required", the flag has no value. */
export function isOrdinaryArgument({ after }: Place): boolean {
  const words = wordsOfClause(after);
  const isSentence = isUsualWord(after) && isUsualWord(words[1] ?? '') && !words.some(looksGenerated);
  return after.startsWith('-') || isPlaceholder(after) || isSentence;
}

/** With only a space after the key, most of what follows is the rest of the sentence, or the name of a Secret. */
export function isOrdinaryInSentence(place: Place, isAnnounced = USE.test(place.before)): boolean {
  const { key, after } = place;
  if (isOrdinaryField(place) || PATH.test(after) || /^(?:[-=:]|\w+:\/\/|[\w.-]+=[^\s=])/.test(after)) return true;
  if (/^secrets?$/i.test(key) && OBJECT_NAME.test(after) && !/client $/i.test(place.before)) return true;
  if (looksGenerated(after)) return false;
  if (!/^pass(?:word|phrase)$|_PASSWORD$/i.test(key))
    return !/^(?:token|key|secret)$/i.test(key) || !looksMadeUp(after);
  if (!isWord(after)) return !/^[\\"']*[\w@#$%!]/.test(after) || /^\w+:/.test(after) || /^\\*["'](?:\s|$)/.test(after);
  return !isAnnounced || isUsualWord(after) || /^[a-z]+(?:ed|ing|ly)\b/.test(after);
}

/** As in `Authorization: Basic [redacted]`, where the scheme is worth keeping. */
export function hasScheme({ after }: Place): boolean {
  return /^[\\"'[]*[\w-]+\s+\[redacted\]/.test(after);
}
