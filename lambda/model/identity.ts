// Which records are versions of one Event, and in what order.

import { sha256 } from '../stored.js';
import type { RecordColumns } from './record.js';
import { RECORD_TIME } from './sql.js';

/** Parts that may be NULL, as one text that is not. */
function joined(parts: readonly string[]): string {
  return `concat_ws(chr(31), ${parts.map((it) => `coalesce(${it}, '')`).join(', ')})`;
}

/** Some exporters drop an Event's metadata. What is left is what client-go itself tells Events apart by. */
const NAME = `coalesce(event_name, uid, ${joined(['object_uid', 'field_path', 'component', 'host', 'message'])})`;

/**
 * Not `uid`: client-go recreates an expired Event with its name, its `first_seen` and its running count, whereas an
 * operator that reuses a name begins a new `first_seen`. A filter reaches the scan under a window only if the window's
 * key has its column, which is why `type` and `reason` are here.
 */
const TEXT_PARTS = ['cluster', 'namespace', 'kind', 'name', 'type', 'reason', NAME];

/** For PARTITION BY and GROUP BY. */
export const EVENT_IDENTITY = [...TEXT_PARTS, 'first_seen'].join(', ');

/** The same as one value, for IN. */
export const EVENT_KEY = joined([...TEXT_PARTS, 'CAST(first_seen AS varchar)']);

/** The same within one cluster, as 64 bits in hex. The alerts' memory stores it. */
export function eventKey(record: RecordColumns): string {
  const { namespace, kind, name, type, reason, first_seen, event_name, uid } = record;
  const own = event_name ??
    uid ?? [record.object_uid, record.field_path, record.component, record.host, record.message];
  return sha256(JSON.stringify([namespace, kind, name, type, reason, own, first_seen])).slice(0, 16);
}

/** With nothing to tie it to an earlier record, a count of 1 at another time is another Event, and not a rewrite. */
export const STANDS_ALONE = 'count = 1 AND event_name IS NULL AND uid IS NULL AND first_seen IS NULL';

export function standsAlone({ count, event_name, uid, first_seen }: RecordColumns): boolean {
  return count === 1 && (event_name ?? uid ?? first_seen) === undefined;
}

/** Oldest first. A resourceVersion is a number of any length. */
export const VERSION_ORDER = [RECORD_TIME, 'count', 'length(resource_version)', 'resource_version'];
