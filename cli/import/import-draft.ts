import { ImportHash, identityOf } from '../../lambda/log/import-name.js';
import { changeMarkKey, dayPrefix, importKey, isImportKey } from '../../lambda/log/keys.js';
import { LineWriter } from '../../lambda/log/line-writer.js';
import { listObjects } from '../../lambda/log/listing.js';
import { openObject } from '../../lambda/log/objects.js';
import type { Archive } from '../../lambda/log/ports.js';
import { readRecords } from '../../lambda/log/record-lines.js';
import { type EventRecord, toLine } from '../../lambda/model/record.js';
import { MIB } from '../../lambda/sizes.js';

/** Unzipped. Readers convert each object on its own, so several are read side by side. */
const MAX_OBJECT_LENGTH = 32 * MIB;

/** For an Event with no time at all. Today would do too, but then a second import would add it again. */
const TIMELESS_DAY = '1970-01-01';

interface Part {
  day: string;
  writer: LineWriter;
  hash: ImportHash;
  length: number;
}

/** One file's records, by day, in memory until `commit`. A version that an earlier import holds is left out. */
export class ImportDraft {
  /** How many of this file's versions an earlier import holds. */
  importedBefore = 0;
  /** How many of its records have no time of their own. */
  timeless = 0;
  readonly #archive: Archive;
  readonly #cluster: string;
  readonly #days = new Map<string, { earlier: Set<string>; versions: Set<string>; part?: Part }>();
  readonly #parts: Part[] = [];

  constructor(archive: Archive, cluster: string) {
    this.#archive = archive;
    this.#cluster = cluster;
  }

  get days(): string[] {
    return [...this.#days.keys()].sort();
  }

  async add(record: EventRecord): Promise<void> {
    const day = record.last_seen?.slice(0, 10) ?? TIMELESS_DAY;
    if (record.last_seen === undefined) this.timeless += 1;
    const state = this.#days.get(day) ?? { earlier: await this.#imported(day), versions: new Set() };
    this.#days.set(day, state);
    const identity = identityOf(record);
    if (state.versions.has(identity)) return;
    state.versions.add(identity);
    if (state.earlier.has(identity)) {
      this.importedBefore += 1;
      return;
    }

    if (!state.part || state.part.length > MAX_OBJECT_LENGTH) {
      state.part = { day, writer: new LineWriter(), hash: new ImportHash(), length: 0 };
      this.#parts.push(state.part);
    }
    const line = toLine(record);
    state.part.hash.add(identity);
    state.part.length += line.length;
    state.part.writer.add(line);
    if (state.part.writer.needsFlush) await state.part.writer.flush();
  }

  /** Gives the keys that it put, how many records they hold, and the marks that would tell compaction of them. */
  async commit(): Promise<{ objects: string[]; archived: number; marks: string[] }> {
    const result = { objects: [] as string[], archived: 0, marks: [] as string[] };
    for (const { day, writer, hash } of this.#parts) {
      const { gzip, count } = await writer.finish();
      const digest = hash.digest();
      const key = importKey(this.#cluster, day, digest);
      if ((await this.#archive.putIfAbsent(key, Buffer.concat(gzip))) === 'exists') continue;
      result.objects.push(key);
      result.marks.push(changeMarkKey(this.#cluster, day, digest));
      result.archived += count;
    }
    return result;
  }

  async #imported(day: string): Promise<Set<string>> {
    const versions = new Set<string>();
    for (const listed of await listObjects(this.#archive, dayPrefix(this.#cluster, day))) {
      const object = isImportKey(listed.key) ? await openObject(this.#archive, listed) : undefined;
      if (!object) continue;
      for await (const records of readRecords(object)) {
        for (const record of records) versions.add(identityOf(record));
      }
    }
    return versions;
  }
}
