import type { KubeEvent } from '../model/event.js';
import { hideCredentials } from './credentials/hide.js';
import { isOrdinaryValue } from './credentials/ordinary-text.js';
import { MASK } from './credentials/values.js';

export { mayHoldCredential } from './credentials/quick-look.js';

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
