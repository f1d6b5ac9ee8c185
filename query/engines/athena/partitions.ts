// Which partitions a statement reads, and from which table. Each scan names its days, so none can read the whole bucket.

import { EVENTS_PARQUET, EVENTS_RAW, sqlLineColumns } from '../../../lambda/catalog/views.js';
import { type DayFiles, damagedDayFile, readyEntry } from '../../../lambda/days/files.js';
import { sqlText } from '../../../lambda/model/sql.js';
import { counted } from '../../../lambda/text.js';
import { DAY, dayOf } from '../../../lambda/time.js';
import { aboutStopped, type ChosenDay } from '../../plan/days.js';
import type { Scope } from '../engine.js';
import { RAW_COLUMNS, type Scan, sqlUnion } from '../tables.js';
import type { AthenaTables, Projected } from './find-tables.js';

export interface Partition extends ChosenDay {
  isParquet: boolean;
}

/**
 * It goes by the day files as they are now, and not by the view's watermark, which can be a run behind. So an import
 * shows at once, and a deleted file costs only time. It warns of what Athena would leave out in silence.
 */
export function toPartitions(
  { archive, onWarning }: Scope,
  { lines, parquet }: AthenaTables,
  files: DayFiles | undefined,
  days: ChosenDay[],
): Partition[] {
  const missed = days.filter((day) => !isProjected(lines, day));
  if (missed[0]) onWarning?.(`${missed[0].cluster}: ${aboutUnprojected(lines, missed[0].cluster, missed)}`);
  return days.map((chosen) => {
    const { cluster, day } = chosen;
    const { file: written, problem } = files?.index.get(day) ?? {};
    const stored = files?.stored.get(day)?.file;
    if (written && stored && written.tag !== stored.tag) {
      onWarning?.(
        `${cluster}: ${damagedDayFile(archive, stored.key).message} The day's batches were read in its place.`,
      );
    }
    if (problem !== undefined) onWarning?.(aboutStopped(chosen, problem));
    const isReady = files !== undefined && readyEntry(files, day) !== undefined;
    return { ...chosen, isParquet: isReady && isProjected(parquet, chosen) };
  });
}

function isProjected({ clusters, firstDay = '' }: Projected, { cluster, day }: ChosenDay): boolean {
  return clusters.includes(cluster) && day >= firstDay && day <= dayOf(Date.now() + DAY);
}

function aboutUnprojected({ clusters }: Projected, cluster: string, missed: ChosenDay[]): string {
  const fix = 'Until then, ask without Athena.';
  if (!clusters.includes(cluster)) {
    return `Athena's tables do not know this cluster, so all its Events are missing. The next compaction adds it, as does a deploy with extraClusters. ${fix}`;
  }
  const which = [...new Set([missed[0]?.day, missed.at(-1)?.day])].join(' to ');
  return `Athena's tables do not reach ${counted(missed.length, 'day')} (${which}), so Events may be missing. The next compaction adds days back to 2014, a deploy with firstDay any other, and a future day comes by itself. ${fix}`;
}

/** One for each table that has any of the partitions. */
export function scansOf(database: string, partitions: Partition[], previousRun = 'CAST(NULL AS bigint)'): Scan[] {
  const sides = [
    { table: EVENTS_PARQUET, kind: 'counted', days: partitions.filter(({ isParquet }) => isParquet) },
    { table: EVENTS_RAW, kind: 'lines', days: partitions.filter(({ isParquet }) => !isParquet) },
  ] as const;
  return sides.flatMap(({ table, kind, days }) => {
    if (days.length === 0) return [];
    const importsOnly = days.filter((day) => day.importsOnly);
    const partly = importsOnly.length > 0 ? ` AND (batch IS NULL OR NOT (${sqlAmong(importsOnly)}))` : '';
    const from = `"${database}".${table.name} WHERE ${sqlBounds(days)} AND (${sqlAmong(days)})${partly}`;
    return { kind, from, previousRun };
  });
}

export function sqlRaw(scans: Scan[]): string {
  const lessRaw = RAW_COLUMNS.map(({ name }) => (name === 'raw' ? 'CAST(NULL AS varchar) AS raw' : name)).join(', ');
  const selects = scans.map(
    ({ kind, from }) => `SELECT ${kind === 'lines' ? sqlLineColumns(RAW_COLUMNS) : lessRaw} FROM ${from}`,
  );
  return sqlUnion(selects, RAW_COLUMNS);
}

/** Implied by `sqlAmong`. It is for a planner that prunes only by the plainest conditions. */
function sqlBounds(days: ChosenDay[]): string {
  const sorted = days.map(({ day }) => day).sort();
  const clusters = [...new Set(days.map(({ cluster }) => sqlText(cluster)))];
  return `cluster IN (${clusters.join(', ')}) AND dt BETWEEN '${sorted[0]}' AND '${sorted.at(-1)}'`;
}

/** `days` are in order within each cluster. Neighbours become one range. */
function sqlAmong(days: ChosenDay[]): string {
  const runs: { cluster: string; first: string; last: string }[] = [];
  for (const { cluster, day } of days) {
    const run = runs.at(-1);
    if (run?.cluster === cluster && Date.parse(day) - Date.parse(run.last) === DAY) run.last = day;
    else runs.push({ cluster, first: day, last: day });
  }
  const ranges = runs.map(
    ({ cluster, first, last }) => `cluster = ${sqlText(cluster)} AND dt BETWEEN '${first}' AND '${last}'`,
  );
  return ranges.join(' OR ');
}
