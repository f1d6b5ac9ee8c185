// Where a day's records are best read from: its day file, the parts of an open day, or its objects in the log.

import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import * as entries from '../../../lambda/days/index-file.js';
import { findParts, OPEN_DAY } from '../../../lambda/days/parts.js';
import { DeniedError, ignoringErrors } from '../../../lambda/errors.js';
import * as keys from '../../../lambda/log/keys.js';
import { listDays, listImports, listObjects } from '../../../lambda/log/listing.js';
import type { Archive, StoredObject } from '../../../lambda/log/ports.js';
import { batchesBefore } from '../../../lambda/log/seek.js';
import { DAY, dayOf } from '../../../lambda/time.js';
import * as plan from '../../plan/days.js';
import { EARLIEST, LATEST, type Range } from '../../plan/range.js';
import { trustedEntry } from '../../plan/snapshot.js';
import type { Needs, Scope } from '../engine.js';

export interface ParquetFile {
  key: string;
  size: number;
  sha256: string;
  times?: entries.Times;
}

/** Some or all of a day, in a file that compaction wrote. */
export interface FileSource extends plan.ChosenDay {
  file: ParquetFile;
  /** Whether it has counts, and they still hold. */
  isCounted: boolean;
  rollup?: ParquetFile;
  /** Of a rollup: the day file that it stands in for. */
  whole?: FileSource;
  /** Its objects in the log. */
  list(): Promise<StoredObject[]>;
}

export type Source = FileSource | plan.ListedDay;

export const isFile = (source: Source): source is FileSource => 'file' in source;

export async function listSources(scope: Scope, days: plan.ChosenDay[]): Promise<Source[]> {
  return (await pMap(days, (day) => sourcesOfDay(scope, day), { concurrency: plan.PARALLEL_LISTINGS })).flat();
}

async function sourcesOfDay(scope: Scope, chosen: plan.ChosenDay): Promise<Source[]> {
  const { archive, onWarning } = scope;
  const { cluster, day } = chosen;
  const indexed = (await scope.indexOf(cluster))?.get(day);
  if (chosen.importsOnly && (!indexed || indexed.batches)) return plan.listChosen(archive, [chosen]);

  const listed = await listUnlessTrusted(scope, chosen);
  const match = listed && indexed && entries.matchSources(indexed, listed);
  if (match && indexed.problem !== undefined) onWarning?.(plan.aboutStopped(chosen, indexed.problem));
  const entry = entries.folded(indexed);
  if (!entry || (listed && !match)) return withParts(archive, { cluster, day, objects: listed ?? [] });

  const added = match?.added ?? [];
  const isCounted = added.length === 0 && (await hasSamePast(scope, cluster, entry));
  const { rollup } = entry.fold;
  const source = {
    ...{ cluster, day, isCounted },
    file: { ...entry.file, key: keys.dayFileKey(cluster, day) },
    rollup: isCounted ? { ...rollup, key: keys.besideDayFileKey(cluster, day, 'rollup', rollup.sha256) } : undefined,
    list: async () => match?.covered ?? plan.listCompacted(scope, chosen, entry),
  };
  return [source, { cluster, day, objects: added }];
}

/** Undefined where the index can be believed, and knows every import. */
async function listUnlessTrusted(scope: Scope, { cluster, day }: plan.ChosenDay): Promise<StoredObject[] | undefined> {
  const entry = await trustedEntry(scope, cluster, day);
  // For a month of baseline, one listing of the imports' marks will do.
  const isBaseline = entry && Date.parse(day) + 2 * DAY < (scope.baselineEnd ?? EARLIEST);
  if (isBaseline && (await scope.markedDays(cluster))?.includes(day) === false) return undefined;
  const imports = entry && (await listImports(scope.archive, cluster, day)).map(({ key }) => keys.nameOfKey(key));
  if (entry && isDeepStrictEqual(imports, entry.imports)) return undefined;
  return listObjects(scope.archive, keys.dayPrefix(cluster, day));
}

async function hasSamePast(scope: Scope, cluster: string, entry: entries.FoldedEntry): Promise<boolean> {
  const [logDays, index] = await Promise.all([listDays(scope.archive, cluster), scope.indexOf(cluster)]);
  const withSources = async (day: string): Promise<[string, string | undefined]> => {
    const listed = await listUnlessTrusted(scope, { cluster, day });
    return [day, listed ? entries.fingerprintOf(listed) : index?.get(day)?.sources];
  };
  const days = entries.daysLookedOn(entry, logDays);
  const sources = new Map(await pMap(days, withSources, { concurrency: plan.PARALLEL_LISTINGS }));
  return entries.hasSamePast(entry, logDays, (day) => sources.get(day));
}

async function withParts(archive: Archive, { cluster, day, objects }: plan.ListedDay): Promise<Source[]> {
  const listing = await archive.list(keys.compactedDayPrefix(cluster, day), '_part').catch(ignoringErrors(DeniedError));
  const batches = objects.filter(({ key }) => keys.placeOfBatchKey(key));
  const parts = findParts(listing?.objects ?? [], batches, OPEN_DAY);
  const inParts = new Set(batches.slice(0, parts.at(-1)?.end ?? 0));
  const files = parts.map((file) => {
    return { cluster, day, file, isCounted: false, list: async () => batches.slice(file.start, file.end) };
  });
  return [...files, { cluster, day, objects: objects.filter((it) => !inParts.has(it)) }];
}

/** A day's rollup stands in for its file where the statement could not tell them apart. */
export function withRollups(sources: Source[], { rollups }: Needs): Source[] {
  if (!rollups) return sources;
  return sources.map((source) => {
    if (!isFile(source) || !source.rollup?.times) return source;
    const [earliest, latest] = [Date.parse(source.rollup.times.earliest), Date.parse(source.rollup.times.latest)];
    const isCut = rollups.cuts.some((time) => time > earliest && time <= latest);
    return isCut || latest >= rollups.before ? source : { ...source, file: source.rollup, whole: source };
  });
}

/** Leaves out the files and the batches that hold no record of the range. */
export async function narrowToRange(archive: Archive, sources: Source[], range: Range): Promise<Source[]> {
  const { since } = range;
  const files = sources.filter(isFile).filter(({ file }) => mayHold(file, range));
  const listed = sources.filter((it): it is plan.ListedDay => !isFile(it));
  if (since === undefined) return [...files, ...listed];

  const findOlder = (cluster: string): Promise<StoredObject[]> => {
    const days = listed.filter((it) => it.cluster === cluster && it.day <= dayOf(since) && it.objects.length > 0);
    const listings = days.map(({ objects }) => objects);
    return batchesBefore(archive, listings, since);
  };
  const clusters = new Set(listed.map(({ cluster }) => cluster));
  const older = new Set((await pMap(clusters, findOlder, { concurrency: plan.PARALLEL_CLUSTERS })).flat());
  return [...files, ...listed.map((source) => ({ ...source, objects: source.objects.filter((it) => !older.has(it)) }))];
}

function mayHold({ times }: ParquetFile, { since = EARLIEST, until = LATEST }: Range): boolean {
  return times !== undefined && Date.parse(times.latest) >= since && Date.parse(times.earliest) <= until;
}
