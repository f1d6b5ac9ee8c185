import { LogbookError } from '../../lambda/errors.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import { isFields } from '../../lambda/settings.js';
import { normalizeTime } from '../../lambda/time.js';

/** The value as an API server would have written it, or undefined where that cannot be told. */
type Respell = (value: unknown) => unknown;

const LOOSE_TIME = /^(\d{4})[-/.](\d\d)[-/.](\d\d)[T ]([\d:.]+) ?(?:Z|UTC|([+-]\d\d):?(\d\d)?(?: [A-Z]{3,5})?)$/i;

/** A server takes a time such as 0000-01-01T00:00:00+14:00, and gives back a year that no record can hold. */
const FAR_TIME = /^(-\d{4}|0000|\d{5})-\d\d-\d\dT[\d:.]+Z$/;

/** As nearly every time is, and valid in any month. It spares parsing each time here as well as for the record. */
const PLAIN_TIME = /^2\d{3}-(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?Z$/;

const time: Respell = (value) => {
  if (typeof value !== 'string') return undefined;
  if (PLAIN_TIME.test(value) || normalizeTime(value) !== undefined || FAR_TIME.test(value)) return value;
  const [, year, month, day, clock, hours = '+00', minutes = '00'] = LOOSE_TIME.exec(value.trim()) ?? [];
  return normalizeTime(`${year}-${month}-${day}T${clock}${hours}:${minutes}`);
};

const count: Respell = (value) => {
  const number = typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value;
  return Number.isSafeInteger(number) ? number : undefined;
};

/** YAML without quotes makes a number of a name such as 404. */
const text: Respell = (value) => (typeof value === 'string' ? value : count(value)?.toString());

const fields: Respell = (value) => (isFields(value) ? value : undefined);

const A_TIME = 'a time with a zone, such as 2026-12-24T22:30:00Z';
const A_COUNT = 'a whole number';

type Parent = 'metadata' | 'involvedObject' | 'series' | undefined;

const FIELDS: [parent: Parent, name: string, respell: Respell, wanted: string][] = [
  [undefined, 'metadata', fields, 'an object'],
  [undefined, 'series', fields, 'an object'],
  [undefined, 'reason', text, 'text'],
  [undefined, 'message', text, 'text'],
  ['involvedObject', 'namespace', text, 'text'],
  ['involvedObject', 'name', text, 'text'],
  ['metadata', 'name', text, 'text'],
  ['metadata', 'creationTimestamp', time, A_TIME],
  ['metadata', 'resourceVersion', text, 'text'],
  ['series', 'lastObservedTime', time, A_TIME],
  ['series', 'count', count, A_COUNT],
  [undefined, 'firstTimestamp', time, A_TIME],
  [undefined, 'lastTimestamp', time, A_TIME],
  [undefined, 'eventTime', time, A_TIME],
  [undefined, 'count', count, A_COUNT],
];

/**
 * Undoes, in place, what editors and log pipelines do to times and numbers. A record takes a value that it cannot read
 * for an absent one, which would put the Event on the wrong day or miscount or misname it, so such a value
 * fails the file.
 */
export function respell(event: KubeEvent, place: string): KubeEvent {
  for (const [parent, name, respellValue, wanted] of FIELDS) {
    const holder = (parent ? event[parent] : event) as Record<string, unknown> | null | undefined;
    const value = holder?.[name] ?? '';
    if (!holder || value === '') continue;
    holder[name] = respellValue(value);
    if (holder[name] !== undefined) continue;
    const [field, shown] = [parent ? `${parent}.${name}` : name, JSON.stringify(value).slice(0, 60)];
    throw new LogbookError(`${place}: an Event's ${field} is ${shown}. Make it ${wanted}, or remove it.`);
  }
  return event;
}
