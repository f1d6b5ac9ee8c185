import {
  andFurtherWords,
  anyCase,
  anyField,
  BETWEEN_ARGUMENTS,
  exactCase,
  generatedWord,
  KEY,
  type Kind,
  LIST_START,
  raw,
  SPACE,
} from './kind.js';
import {
  hasScheme,
  isOrdinaryAfterColon,
  isOrdinaryArgument,
  isOrdinaryField,
  isOrdinaryInMap,
  isOrdinaryValue,
  type Place,
} from './ordinary-text.js';
import {
  bareField,
  bareWord,
  firstOf,
  indentedLines,
  insideBrackets,
  insideQuotes,
  matching,
  NEWLINE,
  QUOTE,
  withQuotes,
} from './values.js';

const argument = firstOf(insideQuotes, generatedWord, anyField);
const assigned = firstOf(withQuotes, andFurtherWords(bareWord));
const NEXT_LINE = raw`(?: {0,64}(?:#[^\n\\]{0,128})?${NEWLINE}){1,4}`;
const NOT_A_FIELD = raw`(?![\s#]|(?:- )?[\\"']{0,8}[\w./-]{1,64}[\\"']{0,8}(?::(?:\s|\\|$)| ?=[^=\\"]))`;
const COLOUR = raw`(?:\x1b|\\{1,8}(?:u001b|x1b))\[[\d;]{0,16}m`;

/** A short flag means a password only to some programs: to most, `-p` is a port. */
function flagOf(programs: string, flag: string): RegExp {
  return exactCase(raw`(?<=[ "'])(?=${flag})(?<=(?:${programs})[ \\"'](?:[^|;&\n]{0,200}))${flag}`);
}

const isFlag = ({ before, key }: Place): boolean =>
  /^--[a-z]/.test(key) || (/^-[a-z]/.test(key) && /(?:^|[ "'[])$/.test(before));

/** Commands that take a password after so many other arguments. */
const BY_POSITION = {
  'rabbitmqctl (?:add_user|change_password|authenticate_user)': 1,
  'htpasswd -[a-zA-Z]{0,4}b[a-zA-Z]{0,4}': 2,
  'mc alias set': 3,
};

export const IN_COMMANDS: Kind[] = [
  {
    name: 'a flag that names a credential',
    pattern: anyCase(`${KEY}${BETWEEN_ARGUMENTS}`),
    value: argument,
    unless: (place) => !isFlag(place) || isOrdinaryValue(place) || isOrdinaryArgument(place),
  },
  ...[
    flagOf('(?:mysql|mariadb)[a-z-]{0,10}|sshpass', '-p(?![ ,])'),
    flagOf('mongo[a-z]{0,8}|cqlsh|sshpass|rabbitmqadmin| login', `-p${BETWEEN_ARGUMENTS}`),
    flagOf('(?:redis|valkey|keydb)-cli', `-a${BETWEEN_ARGUMENTS}`),
    flagOf('sqlcmd|mosquitto_[ps]ub', `-P${BETWEEN_ARGUMENTS}`),
    flagOf('ldap[a-z]{3,6}', `-w${BETWEEN_ARGUMENTS}`),
    flagOf(raw`auth\.password(?:_in)?`, `-v${BETWEEN_ARGUMENTS}`),
    flagOf('smb[a-z]{3,6}|rpcclient', raw`-U(?:${BETWEEN_ARGUMENTS})?[\w.@/-]{1,64}%`),
  ].map((pattern) => ({ name: "a program's short flag", pattern, value: argument, unless: isOrdinaryArgument })),
  ...Object.entries(BY_POSITION).map(([command, before]) => ({
    name: 'an argument that is a password by its position',
    pattern: exactCase(raw`${command}(?: \S{0,255}[^\s:]){${before}} `),
    value: argument,
    unless: isOrdinaryArgument,
  })),
  {
    name: 'the arguments of a login that Redis repeats',
    pattern: anyCase("command ['`]auth['`], with args beginning with: "),
    value: matching("(?:(['`])[^'`]{1,512}\\1,? ?){1,2}"),
  },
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
    value: assigned,
    unless: isOrdinaryValue,
  },
  {
    name: 'key=value, in the query of a URL',
    pattern: anyCase(`${KEY}=`),
    value: firstOf(withQuotes, bareWord),
    unless: (place) => !/[?&]$/.test(place.before) || isOrdinaryValue(place),
  },
  {
    name: 'key=value',
    pattern: anyCase(`${KEY}(?: = | ?=(?![>=] |>))`),
    value: assigned,
    unless: (place) => isOrdinaryValue(place) || hasScheme(place),
  },
  {
    name: 'key=value, encoded for a URL',
    pattern: anyCase(`${KEY}%3D`),
    value: matching(raw`(?:[\w.~+-]|%(?!26)){1,4096}`),
    unless: isOrdinaryValue,
  },
  {
    name: 'a list of several, as in JSON',
    pattern: anyCase(raw`${KEY}${QUOTE}: ?\[(?=${NEWLINE}|${QUOTE}[^"']{1,256}["'],)`),
    value: insideBrackets,
    unless: (place) => isOrdinaryField({ ...place, after: place.after.replace(/^(?:\s|\\+[nr])+/, '') }),
  },
  {
    name: 'a quoted key, as in JSON',
    pattern: anyCase(`${KEY}${QUOTE} {0,8}(?:=>|[:=])${SPACE}${LIST_START}`),
    value: firstOf(insideQuotes, matching(raw`\d{1,64}(?=[,}|]|$|${NEWLINE})`)),
    unless: isOrdinaryField,
  },
  {
    name: "key:value, as in Go's maps and structs",
    pattern: anyCase(raw`${KEY}(?::(?![\s:]|${NEWLINE})| ?[=-]> ?|\t|\\{1,4}t)${LIST_START}`),
    value: anyField,
    unless: isOrdinaryInMap,
  },
  {
    name: 'a block of YAML',
    pattern: anyCase(raw`${KEY}: [|>][\d+-]{0,2}${NEWLINE} {1,64}`),
    value: indentedLines,
    unless: isOrdinaryValue,
  },
  {
    name: 'a list in YAML',
    pattern: anyCase(`${KEY}:${NEXT_LINE} {0,64}${NOT_A_FIELD}- `),
    value: matching(raw`(?:(?!${NEWLINE}).|${NEWLINE} {0,64}- ){1,8192}`),
    unless: isOrdinaryAfterColon,
  },
  {
    name: 'a value on the line after its key',
    pattern: anyCase(raw`${KEY} ?[:=]${NEXT_LINE}[ \t]{0,64}${NOT_A_FIELD}(?!- |${NEWLINE})`),
    value: anyField,
    unless: isOrdinaryAfterColon,
  },
  {
    name: 'key: value, as in YAML and headers',
    pattern: anyCase(raw`${KEY} ?:[ \t]{1,32}(?![ \t]|# |[|>][\d+-]{0,2}${NEWLINE})`),
    value: anyField,
    unless: isOrdinaryAfterColon,
  },
  {
    name: 'an XML element',
    pattern: anyCase(`${KEY}>`),
    value: matching('[^<>]{1,256}(?=</)'),
    unless: (place) => isOrdinaryValue(place) || !place.before.endsWith('<'),
  },
];
