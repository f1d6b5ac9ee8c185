// The SQL behind a reader's methods.

import type { SavedQuery } from '../lambda/archive/saved-queries.js';
import { SAVED_QUERIES } from '../lambda/archive/saved-queries.js';
import { DERIVED_COLUMNS, sqlText } from '../lambda/archive/views.js';
import { UsageError } from '../lambda/errors.js';
import { didYouMean } from '../lambda/settings.js';
import { type Filters, sqlFilters } from './filters.js';
import type { Range } from './range.js';
import { daysOf, RECORD_TIME } from './range.js';

/** What tells one Event from another. One that expired and was made again under its name is still the same. */
const EVENT_IDENTITY = "cluster, namespace, coalesce(event_name, uid, concat_ws('/', kind, name, reason, message))";

const NEWER_LAST = [RECORD_TIME, 'count', 'length(resource_version)', 'resource_version'];

const OLDEST_FIRST = [RECORD_TIME, 'cluster', ...NEWER_LAST.slice(2), 'count'];

/** For QUALIFY. It keeps each Event's latest version, or each version once where a resync or an import repeated it. */
function sqlOnce(allVersions: boolean, amongCopies = 'dt, collected_at'): string {
  const partition = [EVENT_IDENTITY, ...(allVersions ? ['uid', ...NEWER_LAST] : [])].join(', ');
  const latestFirst = NEWER_LAST.map((it) => `${it} DESC`).join(', ');
  return `row_number() OVER (PARTITION BY ${partition} ORDER BY ${latestFirst}, ${amongCopies}) = 1`;
}

export interface Selection extends Filters {
  allVersions: boolean;
  tail?: number;
  columns: readonly string[];
}

export function sqlEvents({ allVersions, tail, columns, ...filters }: Selection): string {
  const derived = DERIVED_COLUMNS.map(({ name, sql }) => `${sql} AS ${name}`).join(', ');
  const matches = `SELECT * FROM (SELECT *, ${derived} FROM events_raw) AS events
    WHERE ${sqlFilters(filters)} QUALIFY ${sqlOnce(allVersions)}`;
  const newest = tail ? `ORDER BY ${OLDEST_FIRST.map((it) => `${it} DESC`).join(', ')} LIMIT ${tail}` : '';
  return `SELECT ${columns.join(', ')} FROM (SELECT * FROM (${matches}) ${newest}) ORDER BY ${OLDEST_FIRST.join(', ')}`;
}

export function sqlOccurrences({ limit, ...filters }: Filters & { limit?: number }): string {
  // Of a version that is there twice, the copy that carries its occurrences is the one to keep.
  return `SELECT ${RECORD_TIME} AS time, dense_rank() OVER (ORDER BY ${EVENT_IDENTITY}) AS event, count, occurrences,
      cluster, namespace, kind, name, workload, node, type, reason, message
    FROM (SELECT * FROM occurrences WHERE ${sqlFilters(filters)} QUALIFY ${sqlOnce(true, 'occurrences DESC')})
    ORDER BY ${OLDEST_FIRST.join(', ')} ${limit ? `LIMIT ${limit}` : ''}`;
}

export function sqlSaved(name: string, like: string, range: Range): string {
  const { firstDay, lastDay } = daysOf(range);
  return savedQuery(name).sql({ firstDay: sqlText(firstDay), lastDay: sqlText(lastDay), like });
}

export function savedQuery(name: string): SavedQuery {
  const saved = SAVED_QUERIES.find((query) => query.name === name);
  if (saved) return saved;
  const names = SAVED_QUERIES.map((query) => query.name);
  throw new UsageError(`there is no saved query "${name}". ${didYouMean(name, names)}`);
}
