import { createHash } from 'node:crypto';
import {
  createReadStream,
  existsSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { codeOf, DeniedError, ignoringErrors } from '../../../lambda/errors.js';
import { REDACTIONS_PREFIX } from '../../../lambda/log/keys.js';
import type { Archive } from '../../../lambda/log/ports.js';
import { asVariable, parseSettings } from '../../../lambda/settings.js';
import { sha256 } from '../../../lambda/stored.js';
import { explainFileError, isRunning } from '../../../lambda/stores/folder/files.js';
import { cacheFolder } from '../../../lambda/stores/folder/paths.js';
import { DAY } from '../../../lambda/time.js';

const SIZE_RULE = 'must be a whole number of megabytes. 0 keeps nothing';
const settings = z.object({ cacheMb: z.string().regex(/^\d+$/, SIZE_RULE).transform(Number).default(1024) });

const WORK_PREFIX = 'work-';

/**
 * Parquet files, each named after what it was made from and after its own bytes, so that one is right or is not used.
 * A reader opens them through links in a folder of its own, where no other reader's eviction can reach them.
 */
export class Cache {
  readonly workFolder: string;
  readonly #folder: string;
  readonly #maxBytes: number;
  /** The files that were there at the start, by what they were made from. */
  readonly #kept = new Map<string, string>();

  constructor() {
    const cacheMb = process.env[asVariable('cacheMb')] || undefined;
    this.#maxBytes = parseSettings(settings, { cacheMb }, asVariable).cacheMb * 1e6;
    this.#folder = segmentsFolder();
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      for (const file of readdirSync(this.#folder)) this.#kept.set(file.replace(/\..*/, ''), file);
      this.workFolder = mkdtempSync(join(this.#folder, `${ownPrefix()}${process.pid}-`));
    } catch {
      // A read-only home is no reason not to answer.
      this.workFolder = mkdtempSync(join(tmpdir(), 'kube-logbook-'));
      this.#folder = this.workFolder;
    }
  }

  /** Whether an earlier reader left a file for `source`. */
  has(source: string): boolean {
    return this.#kept.has(source);
  }

  /** The path of the file that is made from `source`. `make` writes it, unless an earlier reader did. */
  async get(source: string, make: (path: string) => Promise<void>): Promise<string> {
    const ours = join(this.workFolder, `${source}.parquet`);
    try {
      const isKept = await this.#takeKept(source, ours);
      if (isKept) return ours;
      await make(ours);
      tryLink(ours, join(this.#folder, await nameOf(source, ours)));
      return ours;
    } catch (error) {
      throw explainFileError(error, 'write', ours);
    }
  }

  /** Removes the work folder, those of readers that were killed, and the files used longest ago until the rest fit. */
  close(): void {
    rmSync(this.workFolder, { recursive: true, force: true });
    if (!statSync(this.#folder, { throwIfNoEntry: false })) return;
    const entries = readdirSync(this.#folder).flatMap((name) => {
      const stats = statSync(join(this.#folder, name), { throwIfNoEntry: false });
      return stats ? { name, stats } : [];
    });
    let bytes = 0;
    for (const { name, stats } of entries.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
      const isWork = name.startsWith(WORK_PREFIX);
      if (!isWork) bytes += stats.size;
      const isSpent = isWork ? isAbandoned(name, stats.mtimeMs) : bytes > this.#maxBytes;
      if (isSpent) rmSync(join(this.#folder, name), { recursive: true, force: true });
    }
  }

  async #takeKept(source: string, ours: string): Promise<boolean> {
    const name = this.#kept.get(source);
    if (name === undefined) return false;
    const kept = join(this.#folder, name);
    const isLinked = tryLink(kept, ours);
    if (!isLinked) return false;
    // DuckDB checks no checksum, and one flipped bit can change a count.
    if ((await nameOf(source, ours)) === name) {
      utimesSync(ours, new Date(), new Date());
      return true;
    }
    for (const path of [kept, ours]) rmSync(path, { force: true });
    return false;
  }
}

const segmentsFolder = (): string => join(cacheFolder(), 'segments');

/** Readers that are at work keep their own links until they close. */
export function emptyCache(): void {
  const folder = segmentsFolder();
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    const isInUse = stats && name.startsWith(WORK_PREFIX) && !isAbandoned(name, stats.mtimeMs);
    if (!isInUse) rmSync(join(folder, name), { recursive: true, force: true });
  }
}

/** Empties the cache once for each redaction of the archive. A file's name does not tell what text it holds. */
export async function forgetRedacted(archive: Archive): Promise<void> {
  const records = (await archive.list(REDACTIONS_PREFIX).catch(ignoringErrors(DeniedError)))?.objects ?? [];
  const folder = join(cacheFolder(), 'redactions');
  const seen = join(folder, sha256(JSON.stringify([archive.url, records.map(({ key }) => key)])));
  if (records.length === 0 || existsSync(seen)) return;
  try {
    emptyCache();
    mkdirSync(folder, { recursive: true });
    writeFileSync(seen, '');
  } catch {
    // A read-only home is no reason not to answer.
  }
}

async function nameOf(source: string, path: string): Promise<string> {
  const hash = createHash('sha1');
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) hash.update(chunk);
  return `${source}.${hash.digest('hex')}.parquet`;
}

/** Several machines can share a home folder. */
function ownPrefix(): string {
  return `${WORK_PREFIX}${createHash('sha1').update(hostname()).digest('hex').slice(0, 8)}-`;
}

/** Of another machine's reader, only the age is known. */
function isAbandoned(workFolder: string, modifiedAt: number): boolean {
  if (!workFolder.startsWith(ownPrefix())) return Date.now() - modifiedAt > DAY;
  return !isRunning(Number.parseInt(workFolder.slice(ownPrefix().length), 10));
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
