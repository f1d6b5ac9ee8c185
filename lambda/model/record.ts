import { FORMAT, sha256 } from '../stored.js';
import { normalizeTime } from '../time.js';
import type { ENRICHED_COLUMNS, RECORD_COLUMNS, RowOf } from './columns.js';
import type { KubeEvent } from './event.js';

export const MESSAGE_LIMIT = 8192;

/** Go writes a time that was never set as the start of this day. In a local zone it can be some seconds off. */
const ZERO_TIME_DAY = '0001-01-01';

/** One version of one Event: a line of the archive. */
export type EventRecord = RowOf<typeof RECORD_COLUMNS> & {
  /** Of an imported version with no uid whose text was redacted later: what it was known by. It is in no table. */
  identity?: string;
};

/** What is known of an Event's object beyond the Event. */
export type Enriched = RowOf<typeof ENRICHED_COLUMNS>;

export type Origin = 'initial' | 'list' | 'watch' | 'resync' | 'import';

/** What a record says about its own collection. */
export interface Provenance {
  cluster: string;
  origin: Origin;
  collectedAt: string;
  batch?: number;
}

/** Never throws: a field of the wrong type counts as absent, and stays in `raw`. */
export function toRecord(event: KubeEvent, provenance: Provenance): EventRecord {
  const { metadata, involvedObject: object, source, series } = event;
  const firstSeen = time(event.firstTimestamp) ?? time(event.eventTime) ?? time(metadata?.creationTimestamp);
  return withoutNodesNamespace({
    format: FORMAT,
    cluster: provenance.cluster,
    last_seen: time(series?.lastObservedTime) ?? time(event.lastTimestamp) ?? time(event.eventTime) ?? firstSeen,
    first_seen: firstSeen,
    count: Math.max(1, integer(series?.count) || integer(event.count) || 1),
    type: text(event.type),
    reason: text(event.reason),
    action: text(event.action),
    message: text(typeof event.message === 'string' && event.message.slice(0, MESSAGE_LIMIT)),
    namespace: text(object?.namespace),
    kind: text(object?.kind),
    name: text(object?.name),
    api_version: text(object?.apiVersion),
    object_uid: text(object?.uid),
    field_path: text(object?.fieldPath),
    component: text(source?.component) ?? text(event.reportingComponent),
    host: text(source?.host) ?? text(event.reportingInstance),
    event_name: text(metadata?.name),
    uid: text(metadata?.uid),
    resource_version: text(metadata?.resourceVersion),
    origin: provenance.origin,
    collected_at: provenance.collectedAt,
    batch: provenance.batch,
    raw: JSON.stringify(withoutManagedFields(event)),
  });
}

/** Some senders give a Node one, and stored records have it. Another group's kind of that name may have its own. */
export function withoutNodesNamespace<R extends RecordColumns>(record: R): R {
  const isNode = record.kind === 'Node' && (record.api_version ?? 'v1') === 'v1';
  return isNode && record.namespace !== undefined ? { ...record, namespace: undefined } : record;
}

/** The same in SQL. */
export const NAMESPACE = "CASE WHEN kind = 'Node' AND coalesce(api_version, 'v1') = 'v1' THEN NULL ELSE namespace END";

/** When a version happened, in milliseconds. In SQL it is `RECORD_TIME`. */
export function recordTime({ last_seen, collected_at }: Pick<EventRecord, 'last_seen' | 'collected_at'>): number {
  return Date.parse(last_seen ?? collected_at);
}

/** What names a version. */
export function versionOf({ uid, resource_version }: EventRecord): string {
  return `${uid}@${resource_version}`;
}

/** Some exporters drop what names a version. Then only the same content is the same version. */
export function identityOf(record: EventRecord): string {
  if (record.uid && record.resource_version) return versionOf(record);
  return record.identity ?? Buffer.from(sha256(record.raw), 'hex').toString('base64');
}

/** The hash in an import's key: of which versions it holds, in their order. */
export function importHash(identities: string[]): string {
  return sha256(identities.map((it) => `${it}\n`).join('')).slice(0, 32);
}

export function toLine(record: EventRecord): string {
  return `${JSON.stringify(record)}\n`;
}

/** Half a surrogate pair is not UTF-8, and strict readers such as DuckDB refuse the whole object for one. */
function text(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value.toWellFormed() : undefined;
}

function time(value: unknown): string | undefined {
  const normalized = normalizeTime(value);
  return normalized?.startsWith(ZERO_TIME_DAY) ? undefined : normalized;
}

function integer(value: unknown): number | undefined {
  return Number.isSafeInteger(value) ? (value as number) : undefined;
}

function withoutManagedFields(event: KubeEvent): KubeEvent {
  if (event.metadata?.managedFields === undefined) return event;
  return { ...event, metadata: { ...event.metadata, managedFields: undefined } };
}

export type RecordColumns = Omit<EventRecord, 'raw'>;

export function labelsOf({ labels }: Pick<RecordColumns, 'labels'>): Map<string, string> {
  return new Map(labels === undefined ? [] : Object.entries(JSON.parse(labels)));
}
