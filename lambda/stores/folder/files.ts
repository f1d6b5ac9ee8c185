import { randomUUID } from 'node:crypto';
import type { Dirent } from 'node:fs';
import { link, mkdir, open, readdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, DeniedError, LogbookError, TransientError } from '../../errors.js';
import { padded } from '../../log/keys.js';
import type { Chunks } from '../../log/ports.js';
import { damaged, type Stored } from '../../stored.js';
import { DAY } from '../../time.js';

const FIXES: Record<string, string> = {
  ENOSPC: 'The disk is full: free some space, and run again.',
  EDQUOT: 'The disk quota is used up: free some space, and run again.',
  EACCES: 'Check its permissions, or choose another folder.',
  EPERM: 'Check its permissions, and that the file system has hard links, which FAT and exFAT lack.',
  ENOTSUP: 'Choose a folder on a file system that has hard links.',
  EROFS: 'The file system is read-only: choose another folder.',
  ENOENT: 'Its folder does not exist: create it, or correct the path.',
  EISDIR: 'It is a folder: name a file.',
  ENOTDIR: 'A part of that path is a file: choose a folder.',
  EEXIST: 'A part of that path is a file: choose a folder.',
};

const TRANSIENT = ['EAGAIN', 'EBUSY', 'EMFILE', 'ENFILE', 'ESTALE', 'ETIMEDOUT'];

export function explainFileError(error: unknown, verb: 'read' | 'write', path: string): Error {
  const code = codeOf(error);
  if (code === undefined) return error as Error;
  const message = `cannot ${verb} ${path} (${code}). ${FIXES[code] ?? 'Check the path and the disk.'}`;
  if (code === 'EACCES' || code === 'EPERM') return new DeniedError(message);
  return TRANSIENT.includes(code) ? new TransientError(message) : new LogbookError(message);
}

/** The result of reading `path`, or undefined where it does not exist. */
export async function ifPresent<T>(path: string, read: (path: string) => Promise<T>): Promise<T | undefined> {
  try {
    return await read(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw explainFileError(error, 'read', path);
  }
}

export async function entriesOf(folder: string): Promise<Dirent[]> {
  return (await ifPresent(folder, (path) => readdir(path, { withFileTypes: true }))) ?? [];
}

/** Writes and syncs a file under the archive's `_tmp`, which `place` then gives its name. Nobody sees half a file. */
export async function viaTemporary<T>(
  { root, path }: { root: string; path: string },
  body: Buffer | string | Chunks,
  place: (temporary: string) => Promise<T>,
): Promise<T> {
  const temporary = join(root, '_tmp', `_${randomUUID()}`);
  try {
    await mkdir(dirname(temporary), { recursive: true });
    await sweep(root, Date.now() - DAY);
    await sync(temporary, 'wx', body);
    return await place(temporary);
  } catch (error) {
    throw explainFileError(error, 'write', path);
  } finally {
    await rm(temporary, { force: true }).catch(() => {});
  }
}

/** With `link()`, which fails if the name exists. */
export function publish(root: string, path: string, body: Buffer | string): Promise<'created' | 'exists'> {
  return viaTemporary({ root, path }, body, async (temporary) => {
    const created = await mkdir(dirname(path), { recursive: true });
    try {
      await link(temporary, path);
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return 'exists';
      throw error;
    }
    await syncFolders(dirname(path), created ? dirname(created) : dirname(path));
    return 'created';
  });
}

async function sync(path: string, flags: string, body?: Buffer | string | Chunks): Promise<void> {
  const file = await open(path, flags);
  try {
    // It takes chunks too, which Node's types do not say.
    if (body !== undefined) await file.writeFile(body as Buffer);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Without this, a power cut could keep the checkpoint and lose the name of the batch before it. */
async function syncFolders(from: string, upTo: string): Promise<void> {
  if (process.platform === 'win32') return;
  await sync(from, 'r');
  if (from !== upTo && from !== dirname(from)) await syncFolders(dirname(from), upTo);
}

/** Removes what killed runs left behind, and last wrote to `before` this time. */
export async function sweep(root: string, before: number): Promise<void> {
  const folder = join(root, '_tmp');
  for (const { name } of await entriesOf(folder)) {
    const path = join(folder, name);
    const modified = (await ifPresent(path, (it) => stat(it)))?.mtimeMs;
    if (modified !== undefined && modified < before) await rm(path, { force: true });
  }
}

/** Whether the process that left a file is still there. Signal 0 only asks. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

interface Generation {
  number: number;
  stored: Stored;
  bytes: Buffer;
}

/**
 * A value that changes, as a folder of files `_<12 digits>.<extension>`. The highest number counts, and a write
 * publishes the next one, which only one writer can. There is no lock for a killed run to leave behind.
 */
export class Generations {
  readonly folder: string;
  readonly #root: string;
  readonly #extension: string;

  /** `path` is that of the folder within the archive at `root`. */
  constructor(root: string, path: string, extension: string) {
    this.folder = join(root, path);
    this.#root = root;
    this.#extension = extension;
  }

  /** Highest first. */
  async numbers(): Promise<number[]> {
    const pattern = new RegExp(`^_(\\d{12})\\.${this.#extension}$`);
    const entries = await entriesOf(this.folder);
    return entries.flatMap(({ name }) => pattern.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => b - a);
  }

  /** It lists again where a writer has removed the file meanwhile. */
  async newest(describe: (path: string) => Stored): Promise<Generation | undefined> {
    let vanished: number | undefined;
    for (;;) {
      const [number] = await this.numbers();
      if (number === undefined) return undefined;
      const path = this.#path(number);
      const bytes = await ifPresent(path, (it) => readFile(it));
      if (bytes) return { number, stored: describe(path), bytes };
      if (number === vanished) throw damaged(describe(path), 'it is a broken link');
      vanished = number;
    }
  }

  /** `exists`: another writer has this number. `moved`: a higher one is there too. */
  async write(number: number, body: Buffer | string): Promise<'written' | 'exists' | 'moved'> {
    if ((await publish(this.#root, this.#path(number), body)) === 'exists') return 'exists';
    // A slow writer can publish a number that came and went. It is not the highest, so nobody reads it.
    return (await this.prune()) === number ? 'written' : 'moved';
  }

  /** Removes all but the highest, and gives that. */
  async prune(): Promise<number | undefined> {
    const [highest, ...older] = await this.numbers();
    for (const old of older) await rm(this.#path(old), { force: true });
    return highest;
  }

  #path(number: number): string {
    return join(this.folder, `_${padded(number)}.${this.#extension}`);
  }
}
