import { NEWLINE, QUOTE } from './values.js';

/** What may follow a whole word or value. */
export const END = String.raw`(?:[\]}),;.:]{0,8}(?:\s|$|${QUOTE}(?!\w)|${NEWLINE})|[,;&][\w-]{1,40}[:=]|[\]}],)`;

const WORD = "[A-Za-z][a-z]{0,19}(?:[A-Z][a-z]{2,15}){0,6}(?:['/-][a-z]{1,15}){0,3}|[A-Z]{2,5}";
const ANY_WORD = new RegExp(String.raw`^\[?(?:${WORD}|\d{1,3}|oauth2|x509|AADSTS\d+|https?://\S*)${END}`);

/** The words of which errors about credentials are made. */
const USUAL_WORDS = `
  a access already an and are argument at auth authentication bad be been blank but by can cannot can't connection context
  correct could couldn't deadline denied does doesn't empty EOF error exceeded exist exists exit expected expired failed
  field file flag for forbidden found from has have if in inappropriate incorrect instead invalid is it key length less
  login long longer malformed may message mismatch missing must no not now null of on only open option or out parse permission
  provided read refused rejected required requires reset rpc secret secrets server set short should status still such
  the timed timeout to too unable unauthorized unavailable unexpected unknown unset unsupported valid value via was weak
  were when will with without wrong yes`;
const USUAL_WORD = new RegExp(
  String.raw`^(?:${USUAL_WORDS.trim().replace(/\s+/g, '|')}|/[\w./-]+|[45]\d\d)${END}`,
  'i',
);

/** Each of these judges the first word of a text. */
export const isWord = (text: string): boolean => ANY_WORD.test(text);
export const isUsualWord = (text: string): boolean => USUAL_WORD.test(text);

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-/;

/** Has a long run of letters and digits that is not a word, a number, or the hash in a Pod's name. */
export function looksGenerated(text: string): boolean {
  const [word = ''] = text
    .slice(0, 160)
    .replace(/^[\\"'[]+/, '')
    .split(/[\s"'\\]/, 1);
  const runs = word.match(/[A-Za-z\d]{8,}/g) ?? [];
  const isRandom = (run: string): boolean =>
    /\d[A-Za-z]|[A-Za-z]\d{3}/.test(run) && (run.length > 10 || (/[A-Z]/.test(run) && /[a-z]/.test(run)));
  return UUID.test(word) || (!isWord(word) && runs.some((run) => run.length >= 32 || isRandom(run)));
}

/** Eight characters or more, with a digit between letters, as people make up a secret. */
export const looksMadeUp = (text: string): boolean => /^[\\"']*(?=[\w.-]{8})[\w.-]{0,64}[a-z]\d+[a-z]/i.test(text);
