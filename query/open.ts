import { note } from '../cli/terminal.js';
import { clusterName } from '../lambda/archive/location.js';
import { LogbookError } from '../lambda/errors.js';
import { DAY } from '../lambda/time.js';
import { type Coverage, coverageOf } from './coverage.js';
import { Cache } from './duckdb/cache.js';
import { Database } from './duckdb/database.js';
import { createTables, fetchRecords } from './duckdb/engine.js';
import { checkRange, type Range, rangeFlags } from './range.js';
import { emptyArchiveMessage, openStorage, selectClusters, storageFlags } from './storage.js';

/** What `events`, `query` and `report` have in common. */
export const readerFlags = rangeFlags.extend({ archive: storageFlags.shape.archive, cluster: clusterName.optional() });

/** A part of an archive, as tables. */
export interface Reader extends Coverage {
  database: Database;
  clusters: string[];
  range: Range;
}

/** Says on stderr what the tables may lack before any answer, since a pipe that closes ends the process. */
export async function openReader(flags: Range & { archive?: string; cluster?: string }): Promise<Reader> {
  checkRange(flags);
  const storage = await openStorage({ archive: flags.archive });
  const clusters = await selectClusters(storage, flags.cluster);
  if (clusters.length === 0) throw new LogbookError(emptyArchiveMessage(storage));
  const range = { since: flags.since, until: flags.until };
  if (storage.isBucket && range.since === undefined) {
    range.since = (range.until ?? Date.now()) - DAY;
    note(
      `Reading the ${range.until ? '24 hours before --until' : 'last 24 hours'} of the bucket. Pass --since for more.`,
    );
  }

  const cache = new Cache();
  // A closed pipe and Ctrl-C end the process without unwinding.
  process.once('exit', () => cache.close());
  process.once('SIGINT', () => {
    cache.close();
    process.kill(process.pid, 'SIGINT');
  });
  const database = await Database.open(`${cache.workFolder}/spill`);
  const [files, ...coverages] = await Promise.all([
    fetchRecords({ archive: storage.archive, database, cache }, clusters, range),
    ...clusters.map((cluster) => coverageOf(storage, cluster, range)),
  ]);
  const [gaps, warnings] = [coverages.flatMap((it) => it.gaps), coverages.flatMap((it) => it.warnings)];
  await createTables(database, files, gaps, range);
  for (const warning of warnings) note(warning);
  return { database, clusters, range, gaps, warnings };
}
