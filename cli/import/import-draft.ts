import { changeMarkKey, importKey } from '../../lambda/log/keys.js';
import { LineWriter } from '../../lambda/log/line-writer.js';
import { listImports } from '../../lambda/log/listing.js';
import type { Archive } from '../../lambda/log/ports.js';
import { readListed } from '../../lambda/log/reader.js';
import { readRecords } from '../../lambda/log/record-lines.js';
import { type EventRecord, identityOf, importHash, toLine } from '../../lambda/model/record.js';
import { MIB } from '../../lambda/sizes.js';

/** Unzipped. Readers convert each object on its own, so several are read side by side. */
const MAX_OBJECT_LENGTH = 32 * MIB;

/** For an Event with no time at all. Today would do too, but then a second import would add it again. */
const TIMELESS_DAY = '1970-01-01';

interface Part {
  day: string;
  writer: LineWriter;
  identities: string[];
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
      state.part = { day, writer: new LineWriter(), identities: [], length: 0 };
      this.#parts.push(state.part);
    }
    const line = toLine(record);
    state.part.identities.push(identity);
    state.part.length += line.length;
    state.part.writer.add(line);
    if (state.part.writer.needsFlush) await state.part.writer.flush();
  }

  /** Gives the keys that it put, how many records they hold, and the marks that would tell compaction of them. */
  async commit(): Promise<{ objects: string[]; archived: number; marks: string[] }> {
    const result = { objects: [] as string[], archived: 0, marks: [] as string[] };
    for (const { day, writer, identities } of this.#parts) {
      const { gzip, count } = await writer.finish();
      const digest = importHash(identities);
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
    const imports = await listImports(this.#archive, this.#cluster, day);
    for await (const object of readListed(this.#archive, imports, { ahead: 1, skipDeleted: true })) {
      for await (const records of readRecords(object)) {
        // One that was redacted is known as it was, and as rules would now make it.
        for (const record of records)
          versions.add(identityOf(record)).add(identityOf({ ...record, identity: undefined }));
      }
    }
    return versions;
  }
}
