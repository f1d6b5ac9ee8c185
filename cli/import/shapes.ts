import type { KubeEvent } from '../../lambda/archive/event.js';
import { type Fields, isFields } from '../../lambda/settings.js';

/** The fields of events.k8s.io/v1 that core/v1 has under another name. */
const CORE_NAMES = new Map([
  ['regarding', 'involvedObject'],
  ['note', 'message'],
  ['reportingController', 'reportingComponent'],
  ['deprecatedSource', 'source'],
  ['deprecatedFirstTimestamp', 'firstTimestamp'],
  ['deprecatedLastTimestamp', 'lastTimestamp'],
  ['deprecatedCount', 'count'],
]);

/** The Events in a value, as core Events. Undefined where it has nothing to do with Events; an empty list has none. */
export function eventsIn(value: unknown, depth = 0): KubeEvent[] | undefined {
  if (depth > 4) return undefined;
  if (Array.isArray(value)) {
    const found = value.map((item) => eventsIn(item, depth + 1));
    return value.length === 0 || found.some(Boolean) ? found.flatMap((events) => events ?? []) : undefined;
  }
  if (!isFields(value)) return undefined;
  const isEvent = value.kind === 'Event' && isFields(value.metadata);
  if (isEvent || isFields(value.involvedObject) || isFields(value.regarding)) return [asCoreEvent(value)];

  const { kind = 'List', items, type, object, event } = value;
  if (items !== undefined)
    return kind === 'List' || kind === 'EventList' ? eventsIn(items ?? [], depth + 1) : undefined;
  // A line of a watch. DELETED repeats the old content under a new revision.
  if (isFields(object)) return type === 'ADDED' || type === 'MODIFIED' ? eventsIn(object, depth + 1) : undefined;
  // eventrouter's `old_event` was on an earlier line, if it was ever seen.
  if (isFields(event)) return value.verb === 'DELETED' ? undefined : eventsIn(event, depth + 1);
  return wrappedEvents(value.raw ?? value.log ?? value.message, depth + 1);
}

/** Our own records, Docker and log shippers keep a line as a string. Throws a SyntaxError for a part of one. */
function wrappedEvents(line: unknown, depth: number): KubeEvent[] | undefined {
  if (typeof line !== 'string' || !/"(involvedObject|regarding)":\s*\{/.test(line)) return undefined;
  return eventsIn(JSON.parse(line.slice(line.indexOf('{'))), depth);
}

/** As an item of a list: with no `kind` or `apiVersion`, so that every way of saving an Event gives one record. */
function asCoreEvent({ kind: _kind, apiVersion: _apiVersion, ...fields }: Fields): KubeEvent {
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [CORE_NAMES.get(name) ?? name, field]));
}
