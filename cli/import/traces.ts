// Signs of an Event in what could not be read as one.
import type { Fields } from '../../lambda/settings.js';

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
export function fieldsResembleEvent(fields: Fields): boolean {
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
