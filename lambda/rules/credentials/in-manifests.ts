import { anyCase, anyField, exactCase, IS, KEY, type Kind, raw } from './kind.js';
import { isOrdinaryField, isOrdinaryValue } from './ordinary-text.js';
import { firstOf, indentedLines, insideBrackets, matching, NEWLINE, QUOTE, type ValueReader } from './values.js';

const DATA = raw`(?<=^|[^\w.-]|\\[nrt])[Dd]ata`;
const MAP_START = raw`(?:${QUOTE})? ?: ?(?:map\[string\](?:string|\[\](?:byte|uint8)|interface ?\{\})\{|map\[|\{)`;
const BLOCK_START = `:${NEWLINE} {1,64}`;
const PADDED = raw`(?:[A-Za-z\d+/]{4})*[A-Za-z\d+/]{2}[A-Za-z\d+/=]=`;
const MIXED = raw`(?=[\w+/]*[a-z])(?=[\w+/]+[A-Z\d])(?:[A-Za-z\d+/]{4})+(?:\w{1,3}(?=…))?`;
const BASE64_FIELD = new RegExp(raw`^[^:]{1,80}: ?[\\"]*(?:${PADDED}|${MIXED})(?:[\\"\s\]…]|$)`);
const body: ValueReader = (text, at) => (text[at - 1] === ' ' ? indentedLines : insideBrackets)(text, at);

export const IN_SECRETS: Kind[] = [
  {
    name: "a Secret's stringData, or a map of passwords",
    pattern: exactCase(`(?:[Ss]tringData|[Pp]asswords)(?:${MAP_START}|${BLOCK_START})`),
    value: body,
  },
  {
    name: "a Secret's data",
    pattern: exactCase(`${DATA}(?:${MAP_START}|${BLOCK_START})`),
    value: body,
    onlyWith: /secrets?\b/i,
  },
  {
    name: 'data in base64, as in a patch that does not say what it is for',
    pattern: exactCase(`${DATA}(?:${MAP_START}|${BLOCK_START})`),
    value: body,
    unless: ({ after }) => !BASE64_FIELD.test(after),
  },
  {
    name: 'a JSON patch of data',
    pattern: exactCase(raw`/(?:data|stringData)/[\w.-]{1,253}${QUOTE}, ?${QUOTE}value${IS}`),
    value: anyField,
  },
  {
    name: 'a value of a Secret that the API server quotes as it refuses it',
    pattern: /[Dd]ata[.[][\w.-]{1,253}\]?: (?:expected string, got &value\.valueUnstructured\{Value:|Invalid value: )/g,
    value: anyField,
    onlyWith: /secret|stringData/i,
  },
];

/** The rest of one object, up to the start of a field. It passes over what is nested, but not into a list's next item. */
const nested = (inner: string): string => raw`[{[](?:${inner}){0,200}[}\]]`;
const FLAT = raw`[^{}[\]]`;
const NESTED = nested(`${FLAT}|${nested(FLAT)}`);
const OTHER_FIELDS = raw`(?:(?!${NEWLINE} {0,64}- )${FLAT}|${NESTED}){1,300}?(?<=[\s,"']|\\n)`;

const NAMED = raw`(?:name|key)${IS}(?:${QUOTE})?[\w./-]{0,64}?${KEY}`;

export const IN_VARIABLES: Kind[] = [
  {
    name: "a variable in the kubelet's dump of a container",
    pattern: anyCase(`${KEY},Value:`),
    value: matching('(?!,ValueFrom:).{1,256}?(?=,ValueFrom:)'),
    unless: isOrdinaryValue,
  },
  {
    name: 'a name, and then its value',
    pattern: anyCase(
      raw`${NAMED}(?=[\s,"'\\])${OTHER_FIELDS}(?:parameter)?value${IS}(?:[|>][+-]?${NEWLINE} {1,64}|(?:${NEWLINE} {1,64})?(?![|>]|\w+: |valueFrom|${NEWLINE}))(?!\s)`,
    ),
    value: firstOf(indentedLines, anyField),
    unless: isOrdinaryField,
    onlyWith: /value/i,
  },
  {
    name: 'a value, and then its name',
    pattern: anyCase(raw`value${IS}(?! )(?=${OTHER_FIELDS}${NAMED})`),
    value: anyField,
    unless: (place) => isOrdinaryField(place) || place.after.startsWith(','),
    onlyWith: /name/i,
  },
  {
    name: "a variable in Go's %v",
    pattern: anyCase(raw`${KEY} (?=\S{1,256} <?nil>?\})`),
    value: matching(raw`\S+`),
    unless: (place) => isOrdinaryValue(place) || !place.before.endsWith('{'),
  },
];
