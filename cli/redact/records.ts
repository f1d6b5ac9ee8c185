// Redacts one object of the log. Each record stays the version of the Event that it was.

import { UsageError } from '../../lambda/errors.js';
import { LineSplitter } from '../../lambda/lines.js';
import { encodeBatch } from '../../lambda/log/header.js';
import { isImportKey } from '../../lambda/log/keys.js';
import { LineWriter } from '../../lambda/log/line-writer.js';
import { type LogObject, unzip } from '../../lambda/log/objects.js';
import { eventKey, standsAlone } from '../../lambda/model/identity.js';
import {
  type EventRecord,
  identityOf,
  type Provenance,
  recordTime,
  toLine,
  toRecord,
} from '../../lambda/model/record.js';
import { type Redactor, redactEvent } from '../../lambda/rules/apply.js';
import { damaged, parseStoredJson, refuseNewerFormat, storedObject } from '../../lambda/stored.js';
import { EARLIEST, LATEST, type Range } from '../../query/plan/range.js';
import type { Secret } from './secret.js';

export interface Wanted {
  secret: Secret;
  range: Range;
}

export interface Found {
  records: number;
  /** Some of them, redacted. */
  examples: EventRecord[];
  /** It is in a field that tells a version from the others, or in a field's name. */
  remains: boolean;
}

const MAX_EXAMPLES = 3;
const ANY_PROVENANCE: Provenance = { cluster: '', origin: 'list', collectedAt: '' };

/** With a `writer`, it also writes each line as it is to be. */
export async function searchObject(object: LogObject, { secret, range }: Wanted, writer?: LineWriter): Promise<Found> {
  const { since = EARLIEST, until = LATEST } = range;
  const isLimited = (range.since ?? range.until) !== undefined;
  const stored = storedObject(object.url);
  const found: Found = { records: 0, examples: [], remains: false };

  function redactLine(line: string): string {
    if (!secret.mayBeIn(line)) return `${line}\n`;
    const record = parseStoredJson(line, stored) as EventRecord | null;
    refuseNewerFormat(record, stored);
    if (typeof record?.raw !== 'string') throw damaged(stored, 'a line is not a record');
    if (recordTime(record) < since || recordTime(record) > until) return `${line}\n`;
    const redacted = redactRecord(record, secret.redact, isImportKey(object.key));
    found.remains ||= secret.remainsIn(redacted?.raw ?? record.raw);
    if (!redacted) return `${line}\n`;
    if (isLimited && (record.event_name ?? record.uid) !== undefined && eventKey(redacted) !== eventKey(record)) {
      throw new UsageError(
        "it is in a name, so an Event's versions outside --since and --until would count as another Event. Leave those flags out.",
      );
    }
    found.records += 1;
    if (found.examples.length < MAX_EXAMPLES) found.examples.push(redacted);
    return toLine(redacted);
  }

  const splitter = new LineSplitter();
  for await (const chunk of unzip(object)) {
    for (const line of splitter.add(chunk)) {
      const text = redactLine(line.toString());
      writer?.add(text);
      if (writer?.needsFlush) await writer.flush();
    }
  }
  if (splitter.pendingBytes > 0) throw damaged(stored, 'its last line is cut off');
  return found;
}

/** A batch's header keeps its checkpoint, and gets the new hash. */
export async function rewritten(object: LogObject, wanted: Wanted): Promise<Buffer> {
  const writer = new LineWriter();
  await searchObject(object, wanted, writer);
  const { gzip, sha256 } = await writer.finish();
  return object.header ? encodeBatch({ ...object.header, sha256, rewritten: true }, gzip) : Buffer.concat(gzip);
}

/** Undefined where nothing changes. */
function redactRecord(record: EventRecord, redact: Redactor, isImport: boolean): EventRecord | undefined {
  const event = JSON.parse(record.raw);
  const clean = redactEvent(event, redact);
  const labels = record.labels && JSON.parse(record.labels);
  const enriched = {
    owner_kind: record.owner_kind,
    owner_name: record.owner_name,
    node_name: record.node_name,
    exit_reason: record.exit_reason,
    labels,
  };
  const cleanEnriched = redactEvent(enriched, redact) as typeof enriched;
  if (clean === event && cleanEnriched === enriched) return undefined;

  // The columns come from the redacted Event, so that a secret across the cut of `message` is found whole.
  const [before, after] = [toRecord(event, ANY_PROVENANCE), toRecord(clean, ANY_PROVENANCE)];
  const changed = Object.entries(after).filter(([name, value]) => value !== before[name as keyof EventRecord]);
  const redacted: EventRecord = {
    ...record,
    ...Object.fromEntries(changed),
    ...cleanEnriched,
    labels: cleanEnriched.labels && JSON.stringify(cleanEnriched.labels),
    redacted: true,
  };
  if (isImport && identityOf(redacted) !== identityOf(record)) redacted.identity = identityOf(record);
  // An Event with no name is known by its text, and must not become one with another that differed only in the secret.
  const isKnownByText = (record.event_name ?? record.uid) === undefined && !standsAlone(record);
  if (isKnownByText && eventKey(redacted) !== eventKey(record)) redacted.event_name = `redacted.${eventKey(record)}`;
  return redacted;
}
