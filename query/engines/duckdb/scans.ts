// SQL that reads the Parquet files on this machine.

import { columnNames, DAY_FILE_COLUMNS } from '../../../lambda/catalog/views.js';
import { placeOfBatchKey } from '../../../lambda/log/keys.js';
import type { StoredObject } from '../../../lambda/log/ports.js';
import { sqlText } from '../../../lambda/model/sql.js';
import { NULL_RAW_COLUMNS, RAW_COLUMNS, sqlNoRows } from '../tables.js';
import type { Fetched, Fetcher } from './fetcher.js';
import type { Source } from './sources.js';

/** By cluster and day, the batches whose `raw` is needed. Null stands for the day's imports. */
export type Wanted = Map<string, Set<number | null>>;

/** Day files and segments differ in their columns, so each kind has a scan of its own. */
export function sqlRecords(files: Fetched[]): string {
  const kinds = [files.filter(({ file }) => file), files.filter(({ file }) => !file)].filter((it) => it.length > 0);
  const selects = kinds.map((kind) => sqlRead(columnNames(DAY_FILE_COLUMNS), kind));
  return selects.join(' UNION ALL ') || sqlNoRows(DAY_FILE_COLUMNS);
}

export function sqlRead(columns: string, files: { path: string }[]): string {
  const paths = files.map(({ path }) => sqlText(path));
  return `SELECT ${columns} FROM read_parquet([${paths.join(', ')}], hive_partitioning = false)`;
}

/** Of each day file, the objects that are wanted come from the log, and the rest from the file. */
export async function sqlRaw(fetcher: Fetcher, files: Fetched[], wanted: Wanted | undefined): Promise<string> {
  const fromLog: Source[] = files.filter(({ file }) => !file);
  const untouched: Fetched[] = [];
  const selects: string[] = [];
  for (const dayFile of files.filter(({ file }) => file)) {
    const batches = wanted?.get(`${dayFile.cluster} ${dayFile.day}`);
    const isWanted = ({ key }: StoredObject): boolean =>
      wanted === undefined || (batches?.has(placeOfBatchKey(key)?.batch ?? null) ?? false);
    fromLog.push({ ...dayFile, file: undefined, objects: dayFile.objects.filter(isWanted) });
    if (wanted === undefined) continue;
    if (!batches) untouched.push(dayFile);
    else selects.push(`${sqlRead(NULL_RAW_COLUMNS, [dayFile])} WHERE coalesce(batch, 0) NOT IN (${numbers(batches)})`);
  }
  const segments = await fetcher.fetch(fromLog);
  if (untouched.length > 0) selects.push(sqlRead(NULL_RAW_COLUMNS, untouched));
  if (segments.length > 0) selects.push(sqlRead(columnNames(RAW_COLUMNS), segments));
  return selects.join(' UNION ALL ') || sqlNoRows(RAW_COLUMNS);
}

function numbers(batches: Set<number | null>): string {
  return [...batches].map((batch) => batch ?? 0).join(', ');
}
