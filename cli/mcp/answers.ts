// Each tool's answer, from a new opening of the archive.

import * as z from 'zod';
import { type ClusterStatus, clusterStatus } from '../../lambda/log/status.js';
import { asKey, type Fields, parseSettings } from '../../lambda/settings.js';
import { emptyArchiveMessage, openStorage, selectClusters } from '../../lambda/stores/open.js';
import { DAY, formatTime, HOUR } from '../../lambda/time.js';
import { baselineSetting } from '../../query/answers/summary/summary.js';
import type { ArchiveReader, Rows } from '../../query/answers/types.js';
import { openArchive } from '../../query/open.js';
import { chooseQuery } from '../commands/query.js';
import { archiveFlags } from '../flags.js';
import {
  asDate,
  columnsFlag,
  filterFlags,
  filtersOf,
  type readerFlags,
  TRENDS_RANGE,
  trendsFlags,
} from '../reading.js';
import { type Answer, MAX_ITEMS } from './result.js';
import type { ToolName } from './tools.js';

export interface Call {
  tool: ToolName;
  /** The server's flags, and over them the call's arguments. */
  options: Fields;
  memoryMb: number;
}

type Ask = (call: Call, signal: AbortSignal) => Promise<Answer>;

const EVENT_COLUMNS = [
  ...['last_seen', 'cluster', 'namespace', 'kind', 'name', 'node'],
  ...['type', 'reason', 'count', 'message', 'exit_reason'],
] as const;

const common = filterFlags.extend({ table: archiveFlags.shape.table });

/** `usual` is the range's length, where it has no `since`. */
function reading<Flags extends z.output<typeof readerFlags> & { table?: string }>(
  schema: z.ZodType<Flags>,
  usual: number,
  read: (reader: ArchiveReader, flags: Flags) => Promise<Omit<Answer, 'coverage'> & { warnings: string[] }>,
): Ask {
  return async ({ options, memoryMb }, signal) => {
    const flags = parseSettings(schema, options, asKey);
    const { archive, table, athena, cluster, selector, until = Date.now(), since = until - usual } = flags;
    const range = { since: asDate(since), until: asDate(flags.until) };
    const settings = { archive, table, athena, cluster, selector, signal, memoryMb, prefetch: false };
    const reader = await openArchive({ ...settings, ...range });
    try {
      const { warnings, ...answer } = await read(reader, flags);
      const { gaps, warnings: ofArchive } = reader.coverage;
      const span = { since: formatTime(since), until: formatTime(until) };
      return { ...answer, coverage: { ...span, gaps, warnings: [...ofArchive, ...warnings] } };
    } finally {
      await reader.close();
    }
  };
}

async function hintsIfNone(items: unknown[], rows: Rows<unknown>): Promise<string[]> {
  return items.length > 0 ? [] : (await rows.hints()).map(({ option, message }) => `${option}: ${message}`);
}

/** One more than can be shown, if there is. */
async function firstOf<T>(rows: Rows<T>): Promise<{ items: T[]; warnings: string[] }> {
  const items: T[] = [];
  for await (const row of rows) {
    items.push(row);
    if (items.length > MAX_ITEMS) break;
  }
  const notes = (await rows.notes()).map(({ message }) => message);
  return { items, warnings: [...notes, ...(await hintsIfNone(items, rows))] };
}

export const ANSWERS: Record<ToolName, Ask> = {
  summary: reading(common.extend({ baseline: baselineSetting }), 2 * HOUR, async (reader, flags) => {
    const { findings, warnings } = await reader.summary({ ...filtersOf(flags), baseline: flags.baseline });
    const hints = await hintsIfNone(findings, reader.events(filtersOf(flags)));
    const advice = 'The least urgent went. Narrow with namespace, for or since.';
    return { name: 'findings', items: findings, advice, warnings: [...warnings, ...hints] };
  }),

  events: reading(
    common.extend({ tail: z.int().optional(), columns: columnsFlag }),
    2 * HOUR,
    async (reader, flags) => {
      const { allVersions, tail = Number.POSITIVE_INFINITY, columns = EVENT_COLUMNS } = flags;
      const selection = { allVersions, columns, tail: Math.min(tail, MAX_ITEMS + 1) };
      const advice = 'The oldest went. Narrow with for, types or reason, or go further back with until.';
      const rows = reader.events({ ...filtersOf(flags), ...selection } as never);
      return { name: 'events', keepsLast: true, advice, ...(await firstOf(rows)) };
    },
  ),

  trends: reading(common.extend(trendsFlags.shape), TRENDS_RANGE, async (reader, flags) => {
    const { series, warnings, per, periods } = await reader.trends({
      ...filtersOf(flags),
      by: flags.by,
      per: flags.per,
    });
    const hints = await hintsIfNone(series, reader.events(filtersOf(flags)));
    const advice = 'Those that rose least went. Narrow with namespace or reason, or count per week.';
    return { name: 'series', items: series, beside: { per, periods }, advice, warnings: [...warnings, ...hints] };
  }),

  query: reading(
    common.extend({ sql: z.string().optional(), name: z.string().optional(), like: z.string().optional() }),
    DAY,
    async (reader, flags) => {
      const advice = 'The last went. Use GROUP BY, fewer columns, or LIMIT with OFFSET.';
      return { name: 'rows', advice, ...(await firstOf(chooseQuery(flags.sql, flags)(reader))) };
    },
  ),

  async status({ options }, signal) {
    const flags = parseSettings(archiveFlags, options, asKey);
    const storage = await openStorage(flags, signal);
    const items: Partial<ClusterStatus>[] = [];
    const warnings: string[] = [];
    for (const cluster of await selectClusters(storage, flags.cluster)) {
      const status = await clusterStatus(storage, cluster, Date.now());
      items.push(status ?? { cluster });
      if (!status) warnings.push(`${cluster}: it has only imports, and no collector.`);
    }
    if (items.length === 0) warnings.push(emptyArchiveMessage(storage));
    const coverage = { gaps: items.flatMap(({ gaps = [] }) => gaps), warnings };
    return { name: 'clusters', items, advice: 'Ask about one cluster.', coverage };
  },
};
