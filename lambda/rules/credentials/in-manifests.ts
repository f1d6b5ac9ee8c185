import { anyCase, anyField, BETWEEN_FIELDS, exactCase, IS, KEY, type Kind, raw } from './kind.js';
import { hasScheme, isOrdinaryField, isOrdinaryValue } from './ordinary-text.js';
import { indentedLines, insideBrackets, matching, NEWLINE, QUOTE, type ValueReader } from './values.js';

const DATA = raw`(?<=^|[^\w.-]|\\[nrt])[Dd]ata`;
const MAP_START = raw`(?:${QUOTE})? ?: ?(?:map\[string\](?:string|\[\](?:byte|uint8)|interface ?\{\})\{|map\[|\{)`;
const BLOCK_START = `:${NEWLINE} {1,64}`;
const PADDED = raw`(?:[A-Za-z\d+/]{4})*[A-Za-z\d+/]{2}[A-Za-z\d+/=]=`;
const MIXED = raw`(?=[\w+/]*[a-z])(?=[\w+/]+[A-Z\d])(?:[A-Za-z\d+/]{4})+(?:\w{1,3}(?=…))?`;
const BASE64_FIELD = new RegExp(raw`^[^:]{1,80}: ?[\\"]*(?:${PADDED}|${MIXED})(?:[\\"\s\]…]|$)`);
const body: ValueReader = (text, at) => (text[at - 1] === ' ' ? indentedLines : insideBrackets)(text, at);

export const IN_SECRETS: Kind[] = [
  { name: "a Secret's stringData", pattern: exactCase(`[Ss]tringData(?:${MAP_START}|${BLOCK_START})`), value: body },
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

export const IN_VARIABLES: Kind[] = [
  {
    name: "a variable in the kubelet's dump of a container",
    pattern: anyCase(`${KEY},Value:`),
    value: matching('(?!,ValueFrom:).{1,256}?(?=,ValueFrom:)'),
    unless: isOrdinaryValue,
  },
  {
    name: 'a name, and then its value',
    pattern: anyCase(`${KEY}(?:${QUOTE})?${BETWEEN_FIELDS}(?:${QUOTE})?value${IS}(?!valueFrom)`),
    value: anyField,
    unless: (place) => isOrdinaryField(place) || hasScheme(place) || !/(?:name|key)\W{1,20}$/i.test(place.before),
  },
  {
    name: 'a value, and then its name',
    pattern: anyCase(
      raw`value${IS}(?=[^\s{}]{1,256}?(?<!\\n-)${BETWEEN_FIELDS}(?:${QUOTE})?name${IS}(?:${QUOTE})?[\w.-]{0,64}?${KEY}(?![\w.-]))`,
    ),
    value: anyField,
    unless: isOrdinaryField,
  },
  {
    name: "a variable in Go's %v",
    pattern: anyCase(raw`${KEY} (?=\S{1,256} <?nil>?\})`),
    value: matching(raw`\S+`),
    unless: (place) => isOrdinaryValue(place) || !place.before.endsWith('{'),
  },
];
