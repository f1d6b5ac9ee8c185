// Where a day's records are best read from: its day file, or its objects in the log.

import pMap from 'p-map';
import { readIndex } from '../../../lambda/days/files.js';
import { type DayFile, type DayIndex, matchSources } from '../../../lambda/days/index-file.js';
import type { Archive, StoredObject } from '../../../lambda/log/ports.js';
import { batchesBefore } from '../../../lambda/log/seek.js';
import { dayOf } from '../../../lambda/time.js';
import { aboutStopped, type ChooseDays, type ListedDay, listChosen, PARALLEL_CLUSTERS } from '../../plan/days.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import { orWithoutDayFiles } from '../../plan/snapshot.js';
import type { Scope } from '../engine.js';

/** Some or all of a day. With a `file`, that holds just these objects' records. */
export interface Source extends ListedDay {
  file?: DayFile;
}

/** A day file counts only while the log still holds the very objects that it was made from. */
export async function listSources(scope: Scope, choose: ChooseDays): Promise<Source[]> {
  const { archive, clusters, range, onWarning } = scope;
  const ofCluster = async (cluster: string): Promise<Source[]> => {
    const [files, days] = await Promise.all([
      orWithoutDayFiles(readIndex(archive, cluster), cluster, onWarning),
      choose(archive, cluster, range).then((chosen) => listChosen(archive, chosen)),
    ]);
    return days.flatMap((day) => sourcesOfDay(scope, day, files?.index));
  };
  return (await pMap(clusters, ofCluster, { concurrency: PARALLEL_CLUSTERS })).flat();
}

function sourcesOfDay({ onWarning }: Scope, listed: ListedDay, index: DayIndex | undefined): Source[] {
  const entry = index?.get(listed.day);
  const match = entry && matchSources(entry, listed.objects);
  if (match && entry.problem !== undefined) onWarning?.(aboutStopped(listed, entry.problem));
  if (!match || !entry.file) return [listed];
  return [
    { ...listed, objects: match.covered, file: entry.file },
    { ...listed, objects: match.added },
  ];
}

/** Leaves out the day files and the batches that hold no record of the range. */
export async function narrowToRange(archive: Archive, sources: Source[], range: Range): Promise<Source[]> {
  const { since } = range;
  const needed = sources.filter(({ file }) => !file || mayHold(file, range));
  if (since === undefined) return needed;

  const findOlder = (cluster: string): Promise<StoredObject[]> => {
    const days = needed.filter((it) => it.cluster === cluster && !it.file && it.day <= dayOf(since));
    const listings = days.map(({ objects }) => objects);
    return batchesBefore(archive, listings, since);
  };
  const clusters = new Set(needed.map(({ cluster }) => cluster));
  const older = new Set((await pMap(clusters, findOlder, { concurrency: PARALLEL_CLUSTERS })).flat());
  return needed.map((source) => ({ ...source, objects: source.objects.filter((it) => !older.has(it)) }));
}

function mayHold({ times }: DayFile, { since = EARLIEST, until = LATEST }: Range): boolean {
  return times !== undefined && Date.parse(times.latest) >= since && Date.parse(times.earliest) <= until;
}
