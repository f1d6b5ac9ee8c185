// Finds the previous versions of Events, newest day first: in the counts that compaction keeps, else in the log.

import { pMapIterable } from 'p-map';
import { codeOf, DamagedError, DeniedError, ignoringErrors, NewerFormatError } from '../errors.js';
import { besideDayFileKey, compactedDayPrefix, dayPrefix, placeOfBatchKey } from '../log/keys.js';
import { listDays, listObjects } from '../log/listing.js';
import { openObject } from '../log/objects.js';
import type { Archive, StoredObject } from '../log/ports.js';
import { readLines } from '../log/record-lines.js';
import { earliestDayOf, laterOf } from '../model/fold.js';
import { DAY, dayOf } from '../time.js';
import { readIndex } from './files.js';
import { type DayIndex, fingerprintOf, folded, type LookedBack, shortened } from './index-file.js';
import { countsKeyOf, findParts, OPEN_DAY } from './parts.js';
import { eventVersionOf, VersionOfEach, Versions } from './versions.js';

const READ_AHEAD = 16;

/** About 32 MB. A backtest asks about the same days again and again. */
const MAX_KEPT_VERSIONS = 1_000_000;

/** The log alone gives the same versions, so a role needs no right to `days/`. */
const withoutDays = ignoringErrors(DeniedError, NewerFormatError);

type Take = (versions: Versions, mayBeImported?: boolean) => boolean;

/** One run's view of a cluster's past. */
export class LookBack {
  readonly #archive: Archive;
  readonly #cluster: string;
  readonly #mayGoOn: () => Promise<boolean>;
  readonly #listings = new Map<string, { objects: StoredObject[]; hidden: StoredObject[] }>();
  readonly #kept = new Map<string, Versions>();
  #keptVersions = 0;
  #known: Promise<[string[], { index: DayIndex } | undefined]> | undefined;

  /** A search ends with what it has once `mayGoOn` says no. */
  constructor(archive: Archive, cluster: string, mayGoOn = async (): Promise<boolean> => true) {
    this.#archive = archive;
    this.#cluster = cluster;
    this.#mayGoOn = mayGoOn;
  }

  /** For each of `events`, as `latest` gives them, its latest version before this day, or before this batch of it. */
  async find(events: Versions, day: string, batch?: number): Promise<{ found: VersionOfEach; lookedBack: LookedBack }> {
    this.#known ??= Promise.all([
      listDays(this.#archive, this.#cluster),
      readIndex(this.#archive, this.#cluster).catch(withoutDays),
    ]);
    const [logDays, files] = await this.#known;
    const found = new VersionOfEach(events.length);
    const lookedBack: LookedBack = { from: day, days: {} };
    const own = Date.parse(day);
    const reaches = (row: number, time: number): boolean => earliestDayOf(events.at(row).firstSeen, own) <= time;

    let open = Uint32Array.from({ length: events.length }, (_, row) => row);
    for (let start = batch === undefined ? own - DAY : own; ; start -= DAY) {
      // A version that is older than the day that it is filed under may be a copy, with a later one further back.
      open = open.filter((row) => reaches(row, start) && (found.at(row)?.time ?? start) < start + DAY);
      if (open.length === 0) return { found, lookedBack };
      const searched = dayOf(start);
      lookedBack.from = searched;
      if (!logDays.includes(searched)) continue;

      // For a batch, an import may hold this very version, or a later one. Gives whether it took all.
      const take: Take = (versions, mayBeImported) => {
        let tookAll = true;
        for (let index = 0; index < versions.length; index++) {
          const version = versions.at(index);
          const row = events.find(version);
          if (row === undefined || !reaches(row, start)) continue;
          if (mayBeImported && batch !== undefined && laterOf(version, events.at(row)) === version) tookAll = false;
          else found.set(row, laterOf(found.at(row), version));
        }
        return tookAll;
      };
      const entry = start < own ? folded(files?.index.get(searched)) : undefined;
      const areAllOlder = events.at(open.at(-1) as number).firstSeen < start;
      const key = entry && besideDayFileKey(this.#cluster, searched, 'counts', entry.fold.counts.sha256);
      const counts = key && (await this.#readCounts(key, areAllOlder ? entry.fold.counts.olderBytes : undefined));
      const isSettled = counts && take(counts, entry.imports.length > 0);
      const sources = isSettled
        ? entry.sources
        : await this.#searchLog(searched, start < own ? undefined : batch, take);
      lookedBack.days[searched] = shortened(sources);
      if (!(await this.#mayGoOn())) return { found, lookedBack };
    }
  }

  /** Gives the day's fingerprint. */
  async #searchLog(day: string, before: number | undefined, take: Take): Promise<string> {
    const { objects, hidden } = await this.#list(day);
    const isEarlier = ({ key }: StoredObject): boolean => (placeOfBatchKey(key)?.batch ?? 0) < (before ?? Infinity);
    const batches = objects.filter(({ key }) => placeOfBatchKey(key)).filter(isEarlier);
    const unread = new Set(objects.filter(isEarlier));
    for (const part of findParts(hidden, batches, OPEN_DAY)) {
      const counts = await this.#readCounts(countsKeyOf(part));
      if (!counts) continue;
      take(counts);
      for (const batch of batches.slice(part.start, part.end)) unread.delete(batch);
    }
    const read = async (listed: StoredObject) => ({ listed, versions: await this.#readObject(listed) });
    for await (const { listed, versions } of pMapIterable([...unread].reverse(), read, { concurrency: READ_AHEAD })) {
      if (versions) take(versions, !placeOfBatchKey(listed.key));
      if (!(await this.#mayGoOn())) break;
    }
    return fingerprintOf(objects);
  }

  async #list(day: string): Promise<{ objects: StoredObject[]; hidden: StoredObject[] }> {
    const listing = this.#listings.get(day) ?? {
      hidden: (await this.#archive.list(compactedDayPrefix(this.#cluster, day)).catch(withoutDays))?.objects ?? [],
      objects: await listObjects(this.#archive, dayPrefix(this.#cluster, day)),
    };
    this.#listings.set(day, listing);
    return listing;
  }

  /** Undefined where it is gone or damaged, and the log must tell. */
  #readCounts(key: string, length?: number): Promise<Versions | undefined> {
    return this.#once(`${key} ${length}`, async () => {
      const bytes = await this.#archive.read(key, length).catch(withoutDays);
      try {
        return bytes && Versions.decode(bytes);
      } catch (error) {
        if (!codeOf(error)?.startsWith('Z_')) throw error;
        return undefined;
      }
    });
  }

  /** A damaged object stops only its own day. What it added is then counted with the Event's next version. */
  #readObject(listed: StoredObject): Promise<Versions | undefined> {
    const read = async (): Promise<Versions> => {
      const versions = new Versions();
      const object = await openObject(this.#archive, listed);
      for await (const lines of object ? readLines(object) : []) {
        for (const { record } of lines) versions.add(eventVersionOf(record));
      }
      return versions;
    };
    return this.#once(listed.key, () => read().catch(ignoringErrors(DamagedError, NewerFormatError)));
  }

  async #once(name: string, read: () => Promise<Versions | undefined>): Promise<Versions | undefined> {
    const versions = this.#kept.get(name) ?? (await read());
    if (!versions || this.#kept.has(name) || versions.length > MAX_KEPT_VERSIONS) return versions;
    if (this.#keptVersions + versions.length > MAX_KEPT_VERSIONS) {
      this.#kept.clear();
      this.#keptVersions = 0;
    }
    this.#kept.set(name, versions);
    this.#keptVersions += versions.length;
    return versions;
  }
}
