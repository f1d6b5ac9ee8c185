import { anyCase, anyField, KEY, type Kind, raw } from './kind.js';
import { isOrdinaryAfterColon, isOrdinaryField, isOrdinaryInSentence } from './ordinary-text.js';
import { bareField, firstOf, insideQuotes, QUOTE } from './values.js';
import { isWord } from './words.js';

const WHOSE = raw`(?: (?:for|of)(?: [^\s]{1,128}){1,2}?)`;
const IS_SAID_TO_BE = '(?:is|was|to|set to|(?:has |with )?value|provided|given|used|received)';
/** Seen from its start. The text between the quotes is short, so that looking past it takes a fixed time. */
const QUOTED = raw`(?<![\w\\])(?=${QUOTE}[^"']{1,1024}["']`;
const oneWord = firstOf(insideQuotes, bareField);

export const IN_SENTENCES: Kind[] = [
  {
    name: 'a header that a client refuses to send, whatever its name: it is mostly a token with a newline at its end',
    pattern: anyCase(raw`header (?:field )?value:? b?(?=${QUOTE})| in [\w-]{1,64} value: (?<=char 0x\w\w at .{1,90})`),
    value: anyField,
  },
  {
    name: 'a refused value, and then that it is a header',
    pattern: anyCase(`${QUOTED} is (?:an invalid|not a legal HTTP) header value)`),
    value: insideQuotes,
    onlyWith: /header value/i,
  },
  {
    name: 'a refused value, and then its key',
    pattern: anyCase(
      raw`${QUOTED} (?:for (?:key|flag|field|option) |is not a valid (?:\w{1,16} )?)[\\"']{0,8}[\w.-]{0,64}?${KEY})`,
    ),
    value: insideQuotes,
    unless: isOrdinaryField,
    onlyWith: /["'] (?:for|is not a valid) /i,
  },
  {
    name: 'a value that the API server quotes as it refuses it',
    pattern: anyCase(raw`${KEY}\]?: (?:Invalid|Unsupported|Duplicate) value: `),
    value: oneWord,
    unless: (place) => isOrdinaryField(place) || /^\\*"(?:string|integer|object|null)\\*":/.test(place.after),
  },
  {
    name: 'a password in SQL',
    pattern: anyCase(raw`identified (?:with \w{1,32} )?by (?=\\{0,7}')`),
    value: insideQuotes,
  },
  {
    name: 'a sentence that says what a credential is',
    pattern: anyCase(`${KEY}${WHOSE}? ${IS_SAID_TO_BE}:? `),
    value: anyField,
    unless: (place) => isOrdinaryInSentence(place, !/\b(?:failed|unable) to /.test(place.before)),
  },
  {
    name: 'an answer to a prompt',
    pattern: anyCase(`${KEY}${WHOSE}: `),
    value: anyField,
    unless: (place) => isOrdinaryAfterColon(place) || isWord(place.after) || isOrdinaryInSentence(place),
  },
  {
    name: 'a word for a credential, and then one',
    pattern: anyCase(`${KEY} `),
    value: anyField,
    unless: isOrdinaryInSentence,
  },
];
