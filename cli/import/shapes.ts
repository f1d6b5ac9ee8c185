// Tells what one object is. Wrappers are not known by name: whatever is nothing else is one.
import { type Fields, isFields } from '../../lambda/settings.js';

export type Shape = 'Event' | 'like an Event' | 'empty list' | 'audit record' | 'no version' | 'wrapper';

const EVENT_API = /^(v1|events\.k8s\.io\/.*|)$/;
const TEXT_FIELDS = ['reason', 'message', 'type', 'firstTimestamp', 'lastTimestamp', 'eventTime'];

/** The key under which a watch, eventrouter and their like say what happened to the Event. */
const CHANGE_KEY = /^(verb|op|operation|(event|watch)?_?type)$/i;

/** A deletion repeats the old content under a new revision, and a bookmark has a revision alone. */
const NO_NEW_CONTENT = /^(deleted?|bookmark)$/i;

const EARLIER_VERSION_KEY = /^(old|prev|previous)_?(event|obj|object|value)?$/i;

/** `fields` has its core names. */
export function shapeOf(fields: Fields): Shape {
  if (isAuditRecord(fields)) return 'audit record';
  if (isEvent(fields)) return 'Event';
  if (hasNoNewContent(fields)) return 'no version';
  if (isFields(fields.involvedObject) || fieldsResembleEvent(fields)) return 'like an Event';
  if (isOtherKind(fields)) return 'no version';
  return isEmptyList(fields) ? 'empty list' : 'wrapper';
}

/** As eventrouter's `old_event`, which was on an earlier line if it was ever seen. */
export function holdsEarlierVersion(key: string): boolean {
  return EARLIER_VERSION_KEY.test(key);
}

/** Its kind is `Event` too, and the body of its request may be an Event that the server refused. */
function isAuditRecord({ apiVersion, auditID, protoPayload, '@type': googleType }: Fields): boolean {
  const isOfKubernetes = typeof apiVersion === 'string' && apiVersion.startsWith('audit.k8s.io/');
  const isOfGoogle = isFields(protoPayload) || googleType === 'type.googleapis.com/google.cloud.audit.AuditLog';
  return isOfKubernetes || isOfGoogle || auditID !== undefined;
}

function isEvent(fields: Fields): boolean {
  if (!isFields(fields.involvedObject) && fields.kind !== 'Event') return false;
  // In the core group only an Event has an involvedObject, whatever a pipeline has made of its `kind`.
  const isOfCoreGroup = isText(fields.apiVersion) && !fields.apiVersion.includes('/');
  const isCoreEvent = isOfCoreGroup && isFields(fields.involvedObject);
  if (!isCoreEvent && isOtherKind(fields)) return false;

  // A log's line about an Event has its object too, and so has the mapping of an index.
  const isNamed = isFields(fields.metadata) && typeof (fields.metadata.name ?? fields.metadata.uid) === 'string';
  const hasContent = isNamed || typeof fields.count === 'number' || TEXT_FIELDS.some((it) => isText(fields[it]));
  if (isFields(fields.involvedObject)) return hasContent;

  const hasObjectInOtherForm = Object.keys(fields).some((key) => /^involved/i.test(key) && fields[key] !== null);
  return hasContent && isFields(fields.metadata) && !hasObjectInOtherForm;
}

/** The items of a list have no `kind`, but no Event has a `spec`. */
function isOtherKind({ kind, apiVersion, metadata, spec, items }: Fields): boolean {
  if (kind === 'Event') return typeof apiVersion === 'string' && !EVENT_API.test(apiVersion);
  if (kind === 'List' || kind === 'EventList') return false;
  if (!isText(kind)) return isFields(metadata) && isFields(spec);
  return isText(apiVersion) || (items !== undefined && /^[A-Z]\w*List$/.test(kind));
}

function isEmptyList({ items }: Fields): boolean {
  return items === null || (Array.isArray(items) && items.length === 0);
}

function hasNoNewContent(fields: Fields): boolean {
  // Beside a reason, `action` is the Event's own field.
  const isChangeKey = (key: string): boolean => CHANGE_KEY.test(key) || (key === 'action' && !fields.reason);
  return Object.entries(fields).some(([key, value]) => isText(value) && NO_NEW_CONTENT.test(value) && isChangeKey(key));
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

// Signs of an Event in what could not be read as one.

const PART = /"(involvedObject|involved_object|regarding)"\s*:\s*\{|\{"verb":"(ADDED|UPDATED)|"reportingInstance":/;

/** `involvedObject=web-0`, in an exporter's own log, only mentions an Event. */
const OBJECT_REFERENCE = /involved_?object([\\"']*\s*([:=]\s*(\w*[{(]|$)|[._]\w)|$)/i;
const FIELD_OF_EVENT = /(first|last)_?timestamp[\\"']*\s*[:=]|k8s\.event\.reason/i;
const CUT_METADATA = /"metadata\\*"\s*:\s*\{[^}]{0,1000}$/;
const TYPE = /type[\\"']*\s*[:=][\s\\"']*(Normal|Warning)\b/i;
const REASON = /reason[\\"']*\s*[:=]/i;

const FLATTENED_KEY = /involved_?object[._]|^regarding\.|k8s\.event\.reason/i;

/** Whether text that does not parse has some of an Event's JSON, bare. */
export function hasBarePartOfEvent(text: string): boolean {
  return PART.test(text);
}

/** The same, also within a string. */
export function hasPartOfEvent(text: string): boolean {
  return PART.test(text.replaceAll('\\', ''));
}

/** As logfmt, CSV, YAML, or Go's or Python's own way of printing an object would have it. */
export function textResemblesEvent(text: string): boolean {
  const hasTypeAndReason = TYPE.test(text) && REASON.test(text);
  return hasTypeAndReason || OBJECT_REFERENCE.test(text) || FIELD_OF_EVENT.test(text) || CUT_METADATA.test(text);
}

/** As an exporter's own layout, or a pipeline that flattens fields, would have it. `fields` has its core names. */
function fieldsResembleEvent(fields: Fields): boolean {
  if (Object.keys(fields).some((key) => FLATTENED_KEY.test(key))) return true;
  if (typeof fields.reason !== 'string') return false;
  const hasType = Object.entries(fields).some(
    ([key, value]) => /type$/i.test(key) && (value === 'Normal' || value === 'Warning'),
  );
  const hasMessage = fields.message !== undefined || fields.msg !== undefined;
  return (hasType && hasMessage) || fields.lastTimestamp !== undefined;
}

/** False only for text in which no search could find an Event, or anything like one. */
export function mayTellOfEvent(text: string): boolean {
  return /involved|regarding|k8s\.event|"(Event|Normal|Warning)\\*"/i.test(text);
}
