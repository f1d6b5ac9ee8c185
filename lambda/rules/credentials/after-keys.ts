import { anyCase, anyField, BETWEEN_ARGUMENTS, exactCase, KEY, type Kind, LIST_START, raw } from './kind.js';
import {
  hasScheme,
  isOrdinaryArgument,
  isOrdinaryField,
  isOrdinaryInMap,
  isOrdinaryInSentence,
  isOrdinaryValue,
  type Place,
} from './ordinary-text.js';
import {
  bareField,
  bareWord,
  firstOf,
  indentedLines,
  insideQuotes,
  matching,
  NEWLINE,
  QUOTE,
  withQuotes,
} from './values.js';

const COLOUR = raw`(?:\x1b|\\{1,8}(?:u001b|x1b))\[[\d;]{0,16}m`;

/** A short flag means a password only to some programs: to most, `-p` is a port. */
function flagOf(programs: string, flag: string): RegExp {
  return exactCase(raw`(?<=[ "'])(?=${flag})(?<=(?:${programs})[ \\"'](?:[^|;&\n]{0,200}))${flag}`);
}

const isFlag = ({ before, key }: Place): boolean =>
  /^--[a-z]/.test(key) || (/^-[a-z]/.test(key) && /(?:^|[ "'[])$/.test(before));

export const IN_COMMANDS: Kind[] = [
  {
    name: 'a flag that names a credential',
    pattern: anyCase(`${KEY}${BETWEEN_ARGUMENTS}`),
    value: anyField,
    unless: (place) => !isFlag(place) || isOrdinaryValue(place) || isOrdinaryArgument(place),
  },
  ...[
    flagOf('(?:mysql|mariadb)[a-z-]{0,10}|sshpass', '-p(?![ ,])'),
    flagOf('mongo[a-z]{0,8}|cqlsh|sshpass|rabbitmqadmin| login', `-p${BETWEEN_ARGUMENTS}`),
    flagOf('(?:redis|valkey|keydb)-cli', `-a${BETWEEN_ARGUMENTS}`),
    flagOf('sqlcmd|mosquitto_[ps]ub', `-P${BETWEEN_ARGUMENTS}`),
    flagOf('ldap[a-z]{3,6}', `-w${BETWEEN_ARGUMENTS}`),
  ].map((pattern) => ({ name: "a program's short flag", pattern, value: anyField, unless: isOrdinaryArgument })),
  {
    name: 'a flag that takes user:password',
    pattern: flagOf(
      'curl|etcdctl',
      raw`(?:-[a-zA-Z]{0,6}[uU]|--(?:proxy-)?user)(?:${BETWEEN_ARGUMENTS}|=)?(?:${QUOTE})?[\w.@$-]{0,64}:(?!//)`,
    ),
    value: bareField,
    unless: isOrdinaryArgument,
  },
];

export const AFTER_KEYS: Kind[] = [
  {
    name: 'key=value, in a log with colours',
    pattern: anyCase(`${KEY}${COLOUR}=(?:${COLOUR})?`),
    value: firstOf(withQuotes, bareWord),
    unless: isOrdinaryValue,
  },
  {
    name: 'key=value',
    pattern: anyCase(`${KEY}(?: = | ?=(?![>=] |>))`),
    value: firstOf(withQuotes, bareWord),
    unless: (place) => isOrdinaryValue(place) || hasScheme(place),
  },
  {
    name: 'key=value, encoded for a URL',
    pattern: anyCase(`${KEY}%3D`),
    value: matching(raw`(?:[\w.~+-]|%(?!26)){1,4096}`),
    unless: isOrdinaryValue,
  },
  {
    name: 'a quoted key, as in JSON',
    pattern: anyCase(`${KEY}${QUOTE} {0,8}(?:=>|[:=]) {0,8}${LIST_START}`),
    value: firstOf(insideQuotes, matching(raw`\d{1,64}(?=[,}|]|$|${NEWLINE})`)),
    unless: (place) => isOrdinaryField(place) || hasScheme(place),
  },
  {
    name: "key:value, as in Go's maps and structs",
    pattern: anyCase(raw`${KEY}(?::(?![\s:]|${NEWLINE})| ?=> ?)${LIST_START}`),
    value: anyField,
    unless: isOrdinaryInMap,
  },
  {
    name: 'a block of YAML',
    pattern: anyCase(`${KEY}: [|>][+-]?${NEWLINE} {1,64}`),
    value: indentedLines,
    unless: isOrdinaryValue,
  },
  {
    name: 'key: value, as in YAML and headers',
    pattern: anyCase(raw`${KEY} ?:[ \t]{1,32}(?![ \t]|[|>][+-]?${NEWLINE})`),
    value: anyField,
    unless: isOrdinaryInSentence,
  },
  {
    name: 'an XML element',
    pattern: anyCase(`${KEY}>`),
    value: matching('[^<>]{1,256}(?=</)'),
    unless: (place) => isOrdinaryValue(place) || !place.before.endsWith('<'),
  },
];
