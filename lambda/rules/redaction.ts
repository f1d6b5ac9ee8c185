import type { KubeEvent } from '../archive/event.js';

export type Redactor = (text: string) => string;

export const MASK = '[redacted]';

/** The end of a key whose value is a credential. A bare `secret` is not one: in Events it names a Secret. */
const KEY = String.raw`(?:pass(?:word|wd|phrase)|[_;]pwd|(?<=[\w-])secret|token|(?:api|access|secret|private|account)[_-]?key|x-amz-signature)`;

/** Not `false`, as in `automountServiceAccountToken=false`, and not what is already masked. */
const WORTH_HIDING = /^(?!["']?(?:true|false|null|\[redacted\]|\*+)?["']?$)/i;

/** "bearer token" and "Bearer realm=" are prose. */
const PROSE = /^[a-z][a-z_-]{0,18}[.=]?$/i;

/**
 * These run on V8's backtracking engine, which is several times quicker than RE2 in JavaScript. Each stays linear
 * because any unbounded repeat either consumes what it scans, or stops before the next place that a match could start.
 */
const DEFAULT_PATTERNS: [RegExp, (match: string, ...groups: string[]) => string][] = [
  [/-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----.*?(?:-----END [A-Z ]{0,50}-----|$)/gs, () => MASK],
  // A port with a path, and an image's `name:tag@sha256:…`, only look like a password.
  [
    /(:\/\/[^\s:/"[]{0,256}:)(?!\d{1,5}[/?#"',;)])(?:[^\s/"]+|[^\s"@]{1,128})@(?!sha\d+:)/g,
    (_, start) => `${start}${MASK}@`,
  ],
  [/(\w:)[^\s:]{1,128}(?=@tcp\()/g, (_, start) => start + MASK],
  [/(authorization["']?[:=][\s"'[]{0,4}(?:basic|bearer|token)\s{1,4})[\w.~+/=-]+/gi, (_, start) => start + MASK],
  [/(\bbearer\s{1,4})([\w.~+/=-]{6,})/gi, (match, start, token = '') => (PROSE.test(token) ? match : start + MASK)],
  [/eyJ[\w.-]+/g, (match) => match.replace(/^eyJ[\w-]{4,}\.[\w-]{2,}\.(?:[\w.-]*[\w-])?/, MASK)],
  [/(?<![A-Z0-9])A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])/g, () => MASK],
  [
    new RegExp(
      String.raw`(${KEY}(?:=| = ))(\\".*?(?:\\"|$)|"[^"]*"?|'[^']*'?|\S+?(?=[&;,][\w-]{1,40}=|[\s"']|$))`,
      'gi',
    ),
    (match, start, value = '') => (WORTH_HIDING.test(value) ? start + MASK : match),
  ],
  [
    new RegExp(String.raw`(${KEY}(\\?["']): ?\2)(.*?)(?=(?<!\\)\2|$)`, 'gis'),
    (match, start, _, value = '') => (WORTH_HIDING.test(value) ? start + MASK : match),
  ],
];

/** A quick look at an Event's JSON. Every default pattern needs one of these, and few Events have any. */
const HINT =
  /@|eyJ|A[KS]IA|private key|bearer|authorization|(?:word|wd|phrase|secret|token|key|signature)[\\"' ]*[=:]/i;

export function mayHoldCredential(json: string): boolean {
  return HINT.test(json);
}

export const redactByDefault: Redactor = (text) =>
  DEFAULT_PATTERNS.reduce((rest, [pattern, replace]) => rest.replace(pattern, replace), text);

/** What identifies a version and places it in time. A pattern for card numbers must not break those. */
const UNTOUCHED = /^(?:uid|resourceVersion|managedFields|eventTime|lastObservedTime|\w+Timestamp)$/;

/** The Event with its text redacted, or the same object where nothing changed. */
export function redactEvent(event: KubeEvent, redact: Redactor): KubeEvent {
  let isChanged = false;
  const redactText = (text: string): string => {
    const result = redact(text);
    isChanged ||= result !== text;
    return result;
  };
  const visit = (value: unknown, hasFreeKeys: boolean): unknown => {
    if (typeof value === 'string') return redactText(value);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => visit(item, false));
    const entries = Object.entries(value).map(([key, field]) => {
      if (hasFreeKeys) return [redactText(key), visit(field, false)];
      return [key, UNTOUCHED.test(key) ? field : visit(field, key === 'labels' || key === 'annotations')];
    });
    return Object.fromEntries(entries);
  };
  const result = visit(event, false) as KubeEvent;
  return isChanged ? result : event;
}
