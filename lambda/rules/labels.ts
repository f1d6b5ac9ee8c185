import * as z from 'zod';
import { splitList } from '../settings.js';
import { KIB } from '../sizes.js';
import { type Rules, redactLabels } from './apply.js';
import { compileGlob } from './globs.js';

const RULE = 'must be keys of labels with commas between them, such as team,app.kubernetes.io/*. It takes no values';

/** Every record about the object repeats them. */
const MAX_LABELS_LENGTH = 16 * KIB;

/** The labels to keep, as text or as a list. */
export const labelKeys: z.ZodType<string[]> = z.preprocess(
  splitList,
  z.array(z.string(RULE).regex(/^[\w*./-]{1,317}$/, RULE), RULE).min(1, RULE),
);

export type Labels = Record<string, string>;

export function labelPicker(keys: readonly string[]): (labels: Labels) => Labels {
  const globs = keys.map(compileGlob);
  return (labels) =>
    Object.fromEntries(Object.entries(labels).filter(([key]) => globs.some((matches) => matches(key))));
}

/** The column `labels`: redacted, and sorted so that equal labels give equal text. Undefined for none, or too many. */
export function labelsColumn(labels: Labels, rules?: Rules): string | undefined {
  const entries = Object.entries(redactLabels(labels, rules)).sort(([a], [b]) => (a < b ? -1 : 1));
  const json = JSON.stringify(Object.fromEntries(entries));
  return entries.length === 0 || json.length > MAX_LABELS_LENGTH ? undefined : json;
}
