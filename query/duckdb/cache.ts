import {
  closeSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  utimesSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { explainFileError, sync } from '../../lambda/adapters/folder/files.js';
import { cacheFolder } from '../../lambda/adapters/folder/paths.js';
import { codeOf } from '../../lambda/errors.js';
import { asVariable, parseSettings } from '../../lambda/settings.js';
import { DAY } from '../../lambda/time.js';

const WORK_PREFIX = 'work-';
const MAGIC = Buffer.from('PAR1');
const SIZE_RULE = 'must be a whole number of megabytes. 0 keeps nothing';
const settings = z.object({ cacheMb: z.string().regex(/^\d+$/, SIZE_RULE).transform(Number).default(1024) });

/**
 * Parquet files that are named after what they were made from, so that one is right or else is never asked for. A reader
 * opens them through links in a folder of its own, where no other reader's eviction can reach them.
 */
export class Cache {
  readonly workFolder: string;
  readonly #folder: string;
  readonly #maxBytes: number;

  constructor() {
    const cacheMb = process.env[asVariable('cacheMb')] || undefined;
    this.#maxBytes = parseSettings(settings, { cacheMb }, asVariable).cacheMb * 1e6;
    this.#folder = join(cacheFolder(), 'segments');
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      this.workFolder = mkdtempSync(join(this.#folder, WORK_PREFIX));
    } catch {
      // A read-only home is no reason not to answer.
      this.workFolder = mkdtempSync(join(tmpdir(), 'kube-logbook-'));
      this.#folder = this.workFolder;
    }
  }

  /** The path of the file with this name. `make` writes it, unless an earlier reader did. */
  async get(name: string, make: (path: string) => Promise<void>): Promise<string> {
    const kept = join(this.#folder, name);
    const ours = join(this.workFolder, name);
    if (!isWhole(kept)) rmSync(kept, { force: true });
    const wasKept = tryLink(kept, ours);
    if (wasKept) {
      utimesSync(ours, new Date(), new Date());
      return ours;
    }
    try {
      await make(ours);
      await sync(ours, 'r+');
    } catch (error) {
      throw explainFileError(error, 'write', ours);
    }
    tryLink(ours, kept);
    return ours;
  }

  /** Removes the work folder, and then the files that were used longest ago until the rest fit. */
  close(): void {
    rmSync(this.workFolder, { recursive: true, force: true });
    if (this.#folder === this.workFolder) return;
    const entries = readdirSync(this.#folder).flatMap((name) => {
      const stats = statSync(join(this.#folder, name), { throwIfNoEntry: false });
      return stats ? { name, stats } : [];
    });
    let bytes = 0;
    for (const { name, stats } of entries.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
      const isWork = name.startsWith(WORK_PREFIX);
      if (!isWork) bytes += stats.size;
      // An old work folder is that of a reader that was killed.
      const isSpent = isWork ? Date.now() - stats.mtimeMs > DAY : bytes > this.#maxBytes;
      if (isSpent) rmSync(join(this.#folder, name), { recursive: true, force: true });
    }
  }
}

/** A Parquet file ends with its magic number, which one that was cut off or overwritten lacks. */
function isWhole(path: string): boolean {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size < MAGIC.length) return false;
  const end = Buffer.alloc(MAGIC.length);
  try {
    const file = openSync(path, 'r');
    readSync(file, end, 0, end.length, size - end.length);
    closeSync(file);
  } catch {
    // Another reader evicted it just now.
  }
  return end.equals(MAGIC);
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return false;
  }
}
