import pMap from 'p-map';
import { showProgress } from '../../cli/terminal.js';
import type { Column } from '../../lambda/archive/columns.js';
import type { Gap } from '../../lambda/archive/gap.js';
import { listDays } from '../../lambda/archive/log.js';
import type { Archive } from '../../lambda/archive/ports.js';
import { EVENTS_RAW, GAPS, sqlText, type Table, VIEWS } from '../../lambda/archive/views.js';
import { formatCount } from '../../lambda/text.js';
import { daysOf, type Range, sqlInRange } from '../range.js';
import type { Cache } from './cache.js';
import { type Database, SQL_TYPES } from './database.js';
import { listSegments, segmentName, writeSegment } from './segments.js';

/** The schema whose tables also hold what lies around the range, for `occurrences` to count from. */
export const AROUND = 'around';

/** Fetches the days that the range needs, unless they are cached, and gives the paths of their Parquet files. */
export async function fetchRecords(
  { archive, database, cache }: { archive: Archive; database: Database; cache: Cache },
  clusters: string[],
  range: Range,
): Promise<string[]> {
  const { firstDay, lastDay } = daysOf(range);
  const daysOfCluster = async (cluster: string): Promise<[string, string][]> =>
    (await listDays(archive, cluster)).filter((day) => day >= firstDay && day <= lastDay).map((day) => [cluster, day]);
  const days = (await pMap(clusters, daysOfCluster, { concurrency: 8 })).flat();
  const segments = (await pMap(days, (day) => listSegments(archive, ...day), { concurrency: 8 })).flat();

  const total = formatCount(segments.reduce((sum, { objects }) => sum + objects.length, 0));
  let done = 0;
  // Segments are converted side by side. A caller that DuckDB's own threads took work from would spin meanwhile.
  await database.run('SET threads = 1');
  const paths = await pMap(
    segments,
    async (segment) => {
      showProgress(`reading ${archive.url}: ${formatCount(done)} of ${total} objects`);
      const path = await cache.get(segmentName(archive, segment), (to) => writeSegment(database, archive, segment, to));
      done += segment.objects.length;
      return path;
    },
    { concurrency: 3 },
  );
  await database.run('RESET threads');
  return paths;
}

/** Athena's tables and views, held to the range. */
export async function createTables(database: Database, files: string[], gaps: Gap[], range: Range): Promise<void> {
  const records =
    files.length > 0
      ? `SELECT * FROM read_parquet([${files.map(sqlText).join(', ')}], hive_partitioning = false)`
      : sqlRows(EVENTS_RAW, []);
  const views = [{ name: EVENTS_RAW.name, sql: records }, ...VIEWS];
  const statements = [
    `CREATE SCHEMA ${AROUND}`,
    `SET search_path = '${AROUND},main'`,
    ...views.map(({ name, sql }) => `CREATE VIEW ${AROUND}.${name} AS ${sql}`),
    ...views.map(
      ({ name }) => `CREATE VIEW main.${name} AS SELECT * FROM ${AROUND}.${name} WHERE ${sqlInRange(range)}`,
    ),
    `CREATE VIEW main.${GAPS.name} AS ${sqlRows(GAPS, gaps)}`,
  ];
  await database.run(statements.join(';\n'));
}

/** A SELECT of these rows, whose columns have their types even where there are none. */
function sqlRows({ columns, partitions }: Table, rows: object[]): string {
  const all: Column[] = [...columns, ...partitions];
  const cell = ({ name, type }: Column): string => `CAST(line ->> '${name}' AS ${SQL_TYPES[type]}) AS ${name}`;
  return `SELECT ${all.map(cell).join(', ')} FROM unnest(CAST(CAST(${sqlText(JSON.stringify(rows))} AS JSON) AS JSON[])) AS lines(line)`;
}
