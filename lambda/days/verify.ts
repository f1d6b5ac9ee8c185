import { createHash, type Hash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { EVENTS } from '../catalog/views.js';
import { DamagedError, TransientError } from '../errors.js';
import { dayFileKey, dayIndexKey } from '../log/keys.js';
import { strayObject } from '../log/objects.js';
import type { Archive, StoredObject } from '../log/ports.js';
import { subjectOf } from '../model/fold.js';
import type { EventRecord } from '../model/record.js';
import { damaged } from '../stored.js';
import { type DayFiles, damagedDayFile, readIndex } from './files.js';
import { type DayFile, derivedObject, fingerprintOf, folded } from './index-file.js';
import { type Cell, toCells } from './parquet.js';
import { readRowGroups } from './read-rows.js';

/** The counts rest on earlier days, which retention may have taken since. The file's hash vouches for them. */
const COMPARED = EVENTS.columns;

/** Holds a cluster's day files against its log, cell by cell. `verify` feeds it each day's records as it reads them. */
export class DayFileCheck {
  readonly problems: { key: string; message: string }[] = [];
  readonly #archive: Archive;
  readonly #cluster: string;
  readonly #files: DayFiles;
  #day: { day: string; file: DayFile; isCurrent: boolean; rows: Hash } | undefined;
  #checked = 0;

  constructor(archive: Archive, cluster: string, files: DayFiles) {
    this.#archive = archive;
    this.#cluster = cluster;
    this.#files = files;
    if (files.damage) this.problems.push({ key: dayIndexKey(cluster), message: files.damage.message });
    for (const { key } of [...files.stored.values()].flatMap(({ strays }) => strays)) {
      this.problems.push({ key, message: strayObject(`${archive.url}/${key}`).message });
    }
  }

  get counts(): { checked: number; outdated: number } | undefined {
    const all = [...this.#files.stored.values()].filter(({ file }) => file).length;
    return all === 0 ? undefined : { checked: this.#checked, outdated: all - this.#checked };
  }

  begin(day: string, objects: StoredObject[]): void {
    const { file, sources } = folded(this.#files.index.get(day)) ?? {};
    const isStored = file && this.#files.stored.get(day)?.file;
    const isCurrent = sources === fingerprintOf(objects);
    this.#day = isStored ? { day, file, isCurrent, rows: createHash('sha256') } : undefined;
  }

  add(records: EventRecord[]): void {
    if (!this.#day) return;
    const partition = { cluster: this.#cluster, dt: this.#day.day };
    for (const record of records) addRow(this.#day.rows, toCells(record, subjectOf(record), partition, COMPARED));
  }

  /** Where the log's day has problems, it cannot tell what the file should hold. */
  async end({ isLogSound }: { isLogSound: boolean }): Promise<void> {
    if (!this.#day) return;
    const { day, file, isCurrent, rows } = this.#day;
    const key = dayFileKey(this.#cluster, day);
    try {
      const bytes = await buffer(this.#archive.stream(key));
      const isIndexed = createHash('sha256').update(bytes).digest('hex') === file.sha256;
      const found = await hashOfRows(bytes).catch(() => undefined);
      // A compaction that was killed may have replaced an outdated file, and not yet its entry.
      if (found === undefined || (isCurrent && !isIndexed)) throw damagedDayFile(this.#archive, key);
      const hasLogsRows = found === rows.digest('hex');
      // A copy of an archive has other tags, so there only the rows tell whether the day has changed.
      if (!isCurrent && !(isIndexed && hasLogsRows)) return;
      if (isLogSound && !hasLogsRows) {
        throw damaged(derivedObject(`the day file ${this.#archive.url}/${key}`), "its rows are not the log's");
      }
    } catch (error) {
      if (!(error instanceof DamagedError || error instanceof TransientError)) throw error;
      // Compaction may have replaced it since the index was read.
      const { index } = await readIndex(this.#archive, this.#cluster);
      if (index.get(day)?.file?.sha256 !== file.sha256) return;
      if (error instanceof TransientError) throw error;
      this.problems.push({ key, message: error.message });
    }
    this.#checked += 1;
  }
}

function addRow(hash: Hash, cells: Cell[]): void {
  hash.update(JSON.stringify(cells.map((cell) => (typeof cell === 'bigint' ? Number(cell) : cell))));
}

async function hashOfRows(bytes: Buffer): Promise<string> {
  const hash = createHash('sha256');
  const columns = COMPARED.map(({ name }) => name);
  for await (const rows of readRowGroups(bytes, columns)) {
    for (const row of rows)
      addRow(
        hash,
        columns.map((name) => row[name] as Cell),
      );
  }
  return hash.digest('hex');
}
