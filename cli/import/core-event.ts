// Gives an Event the names and the spellings that an API server's core/v1 has.

import { KNOWN_KINDS } from '../../lambda/collect/enrich/object-source.js';
import { LogbookError } from '../../lambda/errors.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import { type Fields, isFields } from '../../lambda/settings.js';
import { normalizeTime } from '../../lambda/time.js';

/** From a name, as it is or folded, to the name that core/v1 has for that field. */
type Names = Map<string, string>;

/** The fields of events.k8s.io/v1, and of Go's struct, that core/v1 has under another name. */
const OTHER_NAMES = {
  regarding: 'involvedObject',
  note: 'message',
  reportingController: 'reportingComponent',
  deprecatedSource: 'source',
  deprecatedFirstTimestamp: 'firstTimestamp',
  deprecatedLastTimestamp: 'lastTimestamp',
  deprecatedCount: 'count',
  objectMeta: 'metadata',
};

const EVENT_NAMES = namesOf(
  'apiVersion kind metadata involvedObject related reason message type action source count series ' +
    'firstTimestamp lastTimestamp eventTime reportingComponent reportingInstance',
  OTHER_NAMES,
);

const REFERENCE_NAMES = namesOf('apiVersion kind namespace name uid resourceVersion fieldPath labels ownerReferences');

const MEMBER_NAMES = Object.entries({
  metadata: namesOf('namespace name uid resourceVersion creationTimestamp labels annotations managedFields'),
  involvedObject: REFERENCE_NAMES,
  related: REFERENCE_NAMES,
  source: namesOf('component host'),
  series: namesOf('count lastObservedTime'),
});

/** Python's client writes `involved_object`, .NET's `InvolvedObject`, and BigQuery `involvedobject`. */
function fold(name: string): string {
  return name.replace(/[_-]/g, '').toLowerCase();
}

function namesOf(coreNames: string, otherNames: Record<string, string> = {}): Names {
  const pairs = [...coreNames.split(' ').map((name) => [name, name] as const), ...Object.entries(otherNames)];
  return new Map(pairs.flatMap(([name, coreName]) => [[name, coreName] as const, [fold(name), coreName] as const]));
}

/** An object with the names that an Event's fields have in core/v1. Its members are left as they are. */
export function withCoreNames(fields: Fields): Fields {
  return rename(fields, EVENT_NAMES);
}

/** As an item of a list: with no `kind` or `apiVersion`, so that every way of saving an Event gives one record. */
export function asCoreEvent(fields: Fields): KubeEvent {
  const { kind: _kind, apiVersion: _apiVersion, ...event } = withCoreNames(fields);
  for (const [name, names] of MEMBER_NAMES) {
    const member = event[name];
    if (isFields(member)) event[name] = rename(member, names);
  }
  return isFields(event.timestamp) ? fromBeats(event, event.timestamp) : event;
}

/** Elastic's Beats keep the times together, and name the namespace only in `metadata`. */
function fromBeats(event: KubeEvent, times: Fields): KubeEvent {
  const { metadata, involvedObject } = event;
  const isClusterScoped = KNOWN_KINDS.some(({ kind, isNamespaced }) => kind === involvedObject?.kind && !isNamespaced);
  const namespace = isClusterScoped ? undefined : metadata?.namespace;
  const created = (metadata as { timestamp?: { created?: unknown } } | undefined)?.timestamp?.created;
  return {
    firstTimestamp: times.first_occurrence,
    lastTimestamp: times.last_occurrence,
    ...event,
    metadata: { creationTimestamp: created, ...metadata },
    involvedObject: { namespace, ...involvedObject },
  };
}

/** A field keeps its own name where the core name has a value already, so that neither is lost. */
function rename(fields: Fields, names: Names): Fields {
  const newNameOf = (name: string): string => {
    const coreName = names.get(name) ?? names.get(fold(name)) ?? name;
    return coreName === name || fields[coreName] ? name : coreName;
  };
  if (Object.keys(fields).every((name) => newNameOf(name) === name)) return fields;

  const renamed = new Map<string, unknown>();
  for (const [name, value] of Object.entries(fields)) {
    const newName = newNameOf(name);
    renamed.set(newName, renamed.get(newName) || value);
  }
  return Object.fromEntries(renamed);
}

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

const object: Respell = (value) => (isFields(value) ? value : undefined);

const A_TIME = 'a time with a zone, such as 2026-12-24T22:30:00Z';
const A_COUNT = 'a whole number';

type Parent = 'metadata' | 'involvedObject' | 'series' | undefined;

const FIELDS: [parent: Parent, name: string, respell: Respell, wanted: string][] = [
  [undefined, 'metadata', object, 'an object'],
  [undefined, 'series', object, 'an object'],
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
