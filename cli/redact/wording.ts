// What `redact` says. It is given only text that is already redacted.

import type { EventRecord } from '../../lambda/model/record.js';
import { redactByDefault } from '../../lambda/rules/apply.js';
import { MASK } from '../../lambda/rules/credentials/values.js';
import { counted } from '../../lambda/text.js';
import type { Counts } from './run.js';

const NOUNS: Record<Exclude<keyof Counts, 'records'>, string> = {
  batches: 'batch',
  imports: 'import',
  dayFiles: 'compacted day',
  alertMemories: 'alert state',
  oldVersions: 'old version',
  athenaResults: 'Athena result',
};

const CONTEXT = 40;

export function describeCounts(counts: Counts): string {
  const kinds = Object.entries(NOUNS).filter(([kind]) => counts[kind as keyof Counts] > 0);
  const places = kinds.map(([kind, noun]) => counted(counts[kind as keyof Counts], noun));
  return `${counted(counts.records, 'record')}; ${places.join(', ')}`;
}

/** Where the mask is in a record: its message if it is there. */
function maskedTextOf({ message = '', raw, labels = '', owner_name = '' }: EventRecord): string {
  return [message, raw, labels, owner_name].find((it) => it.includes(MASK)) ?? message;
}

export function exampleOf(record: EventRecord): string {
  // A word that is no word may be a part of the secret.
  const text = redactByDefault(maskedTextOf(record)).replace(/(?=[a-z]{0,40}\d)[a-z\d]{12,}/gi, '…');
  const at = Math.max(0, text.indexOf(MASK));
  const around = text.slice(Math.max(0, at - CONTEXT), at + MASK.length + CONTEXT);
  const about = [record.cluster, record.last_seen, record.reason, `${record.kind}/${record.name}`];
  return `${about.filter(Boolean).join(' ')}: ${at > CONTEXT ? '…' : ''}${around}`;
}

/** A rule that hides what follows the same words. A rules file is no place for the secret itself. */
export function ruleFor(examples: EventRecord[], pattern: string | undefined): string {
  const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;
  if (pattern !== undefined) return `redact: [{ pattern: ${quoted(pattern)} }]`;
  const leads = examples.map(
    ({ message = '' }) => /((?:\b[A-Za-z][A-Za-z_-]{2,19}[ -/:-@]{1,4}){1,2})\[redacted\]/.exec(message)?.[1],
  );
  const lead = leads.find((it) => it !== undefined);
  if (lead === undefined) return "redact: [{ pattern: '<the shape of the secret, such as key-[0-9a-f]{32}>' }]";
  return `redact: [{ pattern: ${quoted(`${lead.replace(/[^\w\s=:-]/g, '\\$&')}[^\\s"]+`)}, with: ${quoted(lead + MASK)} }]`;
}

export const NOT_REACHED = [
  'reports and other files that people have saved',
  'the destinations of routes that were sent it',
  "replicas and backups of the bucket and the table, and the text of queries in Athena's history",
  'the live Event, which will be archived again unless the rules cover it',
];
