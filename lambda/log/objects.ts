// One object of the log, a batch or an import: how it is fetched, unzipped and checked.

import { createHash } from 'node:crypto';
import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, type Gunzip, gunzipSync } from 'node:zlib';
import { codeOf, DamagedError, TransientError } from '../errors.js';
import { KIB, MIB } from '../sizes.js';
import { damaged, storedObject } from '../stored.js';
import { decodeHeader, type Header, MAX_HEADER_BYTES } from './header.js';
import { placeOfBatchKey } from './keys.js';
import type { Archive, Chunks, StoredObject } from './ports.js';

/** Up to this size, a listed object is fetched in one piece. */
const SMALL_BYTES = 256 * KIB;

const MAX_AT_ONCE_BYTES = 4 * MIB;
const CHUNK_BYTES = 256 * KIB;
const LENGTH_BYTES = 4;
const NEWLINE = 0x0a;

export interface LogObject {
  key: string;
  url: string;
  /** Absent for an import, and for a batch whose header cannot be read, such as one that was zipped again. */
  header?: Header;
  /** Why a batch has none. */
  headerError?: unknown;
  /** The bytes of a small object. A large one is fetched by each call of the function. */
  body: Buffer | (() => Chunks);
}

/** One request, for at most `limit` bytes. Undefined where there is no such object. */
export async function fetchObject(archive: Archive, key: string, limit?: number): Promise<LogObject | undefined> {
  const start = await archive.read(key, limit);
  if (!start) return undefined;
  const object = {
    key,
    url: `${archive.url}/${key}`,
    body: start.length === limit ? () => archive.stream(key) : start,
  };
  const place = placeOfBatchKey(key);
  try {
    return { ...object, header: place && decodeHeader(start, place.batch, object.url) };
  } catch (headerError) {
    return { ...object, headerError };
  }
}

/** Undefined where it was deleted since it was listed. */
export function openObject(archive: Archive, { key, size }: StoredObject): Promise<LogObject | undefined> {
  return fetchObject(archive, key, size > SMALL_BYTES ? MAX_HEADER_BYTES : undefined);
}

/** For a reader that cannot do without it. */
export function headerOf({ url, header, headerError }: LogObject): Header {
  if (header) return header;
  throw headerError ?? strayObject(url);
}

export function strayObject(url: string): DamagedError {
  return new DamagedError(`${url} is not ours, and Athena would read it. Move it out of the archive.`);
}

export function deletedMeanwhile(archive: Archive, key: string): TransientError {
  return new TransientError(`${archive.url}/${key} was deleted while it was being read. Run this again.`);
}

/** The object's lines as bytes. After the last, it throws unless they are those that its header, if any, speaks of. */
export async function* unzip(object: LogObject): AsyncGenerator<Buffer> {
  const { url, header } = object;
  if (!header) return yield* gunzip(object);
  const stored = storedObject(url);
  const hash = createHash('sha256');
  let count = 0;
  for await (const chunk of gunzip(object)) {
    hash.update(chunk);
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, end + 1)) count += 1;
    yield chunk;
  }
  if (count !== header.count) throw damaged(stored, `it has ${count} records, and its header says ${header.count}`);
  if (hash.digest('hex') !== header.sha256) throw damaged(stored, "its lines do not match its header's hash");
}

/** It checks gzip's own checksum. */
async function* gunzip({ url, body }: LogObject): AsyncGenerator<Buffer> {
  let size = Buffer.isBuffer(body) ? body.length : 0;
  async function* counted(chunks: Chunks): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      size += chunk.length;
      yield chunk;
    }
  }
  let engine: Gunzip;
  try {
    const whole = Buffer.isBuffer(body) ? gunzipAtOnce(body) : undefined;
    engine = whole?.engine ?? createGunzip({ chunkSize: CHUNK_BYTES });
    if (whole) yield whole.buffer;
    // The reader of the stream sees any error, so the pipeline's callback has nothing to add.
    else yield* pipeline(Buffer.isBuffer(body) ? Readable.from(body) : counted(body()), engine, () => {});
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? damaged(storedObject(url), 'it does not unzip') : error;
  }
  // zlib passes over some bytes after the end, at which other readers stop.
  if (engine.bytesWritten !== size) throw damaged(storedObject(url), 'it has bytes after its end');
}

/** A minute's batch takes several times as long through a stream. Undefined for one that is too large. */
function gunzipAtOnce(bytes: Buffer): { buffer: Buffer; engine: Gunzip } | undefined {
  if (bytes.length < LENGTH_BYTES) return undefined;
  // gzip ends with the unzipped length, and one buffer of that size saves a copy.
  const length = bytes.readUInt32LE(bytes.length - LENGTH_BYTES);
  if (length > MAX_AT_ONCE_BYTES) return undefined;
  // Node's types do not know what `info` makes it return.
  return gunzipSync(bytes, { chunkSize: constants.Z_MIN_CHUNK + length, info: true }) as never;
}
