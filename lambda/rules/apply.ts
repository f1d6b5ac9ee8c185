import type { KubeEvent } from '../model/event.js';
import { type EventRecord, type Provenance, toRecord } from '../model/record.js';
import { hideCredentials, mayHoldCredential } from './credentials/hide.js';
import { isOrdinaryValue } from './credentials/ordinary-text.js';
import { MASK } from './credentials/values.js';

export const RULE_FIELDS = ['namespace', 'kind', 'name', 'type', 'reason', 'component', 'message'] as const;

/** What a rule sees of one version: the record's fields before any redaction, with the message whole. */
export type RuleFields = Pick<EventRecord, (typeof RULE_FIELDS)[number]>;

/** Rules, ready to run. They keep no state. */
export interface Rules {
  keeps(subject: RuleFields): boolean;
  redactors: Redactor[];
  defaultRedaction: boolean;
}

const DEFAULT_RULES: Rules = { keeps: () => true, redactors: [], defaultRedaction: true };

/** The record to store for a version, or undefined where the rules leave it out. */
export function applyRules(
  event: KubeEvent,
  provenance: Provenance,
  rules: Rules = DEFAULT_RULES,
): EventRecord | undefined {
  const record = toRecord(event, provenance);
  const isCut = record.message !== undefined && record.message !== event.message;
  if (!rules.keeps(isCut ? { ...record, message: String(event.message) } : record)) return undefined;

  const redact = redactorFor(record.raw, rules);
  if (!redact) return record;
  // The record is made again from the redacted Event, so that a secret across the cut of `message` is found whole.
  const redacted = redactEvent(event, redact);
  if (redacted === event) return record;
  const { raw, ...fields } = toRecord(redacted, provenance);
  return { ...fields, redacted: true, raw };
}

/** Labels from outside an Event, redacted as its own would be. */
export function redactLabels(labels: Record<string, string>, rules: Rules = DEFAULT_RULES): Record<string, string> {
  const redact = redactorFor(JSON.stringify(labels), rules);
  if (!redact) return labels;
  return Object.fromEntries(Object.entries(labels).map(([key, value]) => [redact(key), redact(value, key)]));
}

/** A name from outside an Event, redacted as its own would be. */
export function redactName(name: string | undefined, rules: Rules = DEFAULT_RULES): string | undefined {
  if (name === undefined) return undefined;
  const redact = redactorFor(JSON.stringify(name), rules);
  return redact ? redact(name) : name;
}

/** Of an Event that may hold a credential, most texts still hold none. */
const redactIfSuspect: Redactor = (text, label) =>
  label !== undefined || mayHoldCredential(JSON.stringify(text)) ? redactByDefault(text, label) : text;

/** Undefined where nothing in this JSON could change. */
export function redactorFor(json: string, { redactors: own, defaultRedaction }: Rules): Redactor | undefined {
  const redactors = defaultRedaction && mayHoldCredential(json) ? [redactIfSuspect, ...own] : own;
  if (redactors.length === 0) return undefined;
  return (text, label) => redactors.reduce((rest, redact) => redact(rest, label), text);
}

/** `label` is the key of the label or annotation whose value the text is. */
export type Redactor = (text: string, label?: string) => string;

export const redactByDefault: Redactor = (text, label) =>
  label !== undefined && isCredential(label, text) ? MASK : hideCredentials(text);

function isCredential(label: string, value: string): boolean {
  const key = label.slice(label.lastIndexOf('/') + 1);
  // Only a value of one short word can be a mere name or path.
  const after = /^\S{1,253}$/.test(value) ? value : '';
  return value !== '' && !isOrdinaryValue({ before: '', key, after });
}

/** What identifies a version and places it in time. A pattern for card numbers must not break those. */
const UNTOUCHED = /^(?:uid|resourceVersion|managedFields|eventTime|lastObservedTime|\w+Timestamp)$/;

/** The Event with its text redacted, or the same object where nothing changed. */
export function redactEvent(event: KubeEvent, redact: Redactor): KubeEvent {
  let isChanged = false;
  const redactText: Redactor = (text, label) => {
    const result = redact(text, label);
    isChanged ||= result !== text;
    return result;
  };
  const visit = (value: unknown, hasFreeKeys: boolean, label?: string): unknown => {
    if (typeof value === 'string') return redactText(value, label);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => visit(item, false, label));
    const entries = Object.entries(value).map(([key, field]) => {
      if (hasFreeKeys) return [redactText(key), visit(field, false, key)];
      return [key, UNTOUCHED.test(key) ? field : visit(field, key === 'labels' || key === 'annotations')];
    });
    return Object.fromEntries(entries);
  };
  const result = visit(event, false) as KubeEvent;
  return isChanged ? result : event;
}
