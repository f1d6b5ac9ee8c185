import { KNOWN_KINDS } from '../../lambda/collect/enrich/object-source.js';
import type { KubeEvent } from '../../lambda/model/event.js';
import { type Fields, isFields } from '../../lambda/settings.js';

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
