import type { Hash } from 'node:crypto';
import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, type Gunzip, gunzipSync } from 'node:zlib';
import { codeOf, TransientError } from '../errors.js';
import { LineSplitter } from '../lines.js';
import { type ColumnType, RECORD_COLUMNS } from '../model/columns.js';
import type { EventRecord } from '../model/record.js';
import { KIB, MIB } from '../sizes.js';
import { damaged, parseStoredJson, refuseNewerFormat, type Stored, storedObject } from '../stored.js';
import { normalizeTime } from '../time.js';
import { MAX_HEADER_BYTES } from './header.js';
import type { Archive, StoredObject } from './ports.js';

const IS_OF_TYPE: Record<ColumnType, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  bigint: Number.isSafeInteger,
  boolean: (value) => typeof value === 'boolean',
  timestamp: (value) => normalizeTime(value) !== undefined,
};

/** Up to this size, an object is fetched in one piece. */
const SMALL_BYTES = 256 * KIB;

const MAX_AT_ONCE_BYTES = 4 * MIB;
const CHUNK_BYTES = 256 * KIB;
const LENGTH_BYTES = 4;

/** What `gunzipSync` gives when it is asked for `info`. */
interface Unzipped {
  buffer: Buffer;
  engine: Gunzip;
}

/** A batch or an import. */
export interface OpenObject {
  url: string;
  size: number;
  /** All of it, or at least as much as a header can take. */
  start: Buffer;
  /** Can be read once. A large object is fetched only then. */
  chunks: Iterable<Buffer> | AsyncIterable<Buffer>;
}

/** Undefined where it was deleted since it was listed. */
export async function openObject(archive: Archive, { key, size }: StoredObject): Promise<OpenObject | undefined> {
  const url = `${archive.url}/${key}`;
  if (size <= SMALL_BYTES) {
    const bytes = await archive.read(key);
    return bytes && { url, size: bytes.length, start: bytes, chunks: [bytes] };
  }
  const start = await archive.read(key, MAX_HEADER_BYTES);
  return start && { url, size, start, chunks: archive.stream(key) };
}

/** As `openObject`, for a reader that cannot do without it. */
export async function openListed(archive: Archive, listed: StoredObject): Promise<OpenObject> {
  const object = await openObject(archive, listed);
  if (!object) throw deletedMeanwhile(archive, listed.key);
  return object;
}

export function deletedMeanwhile(archive: Archive, key: string): TransientError {
  return new TransientError(`${archive.url}/${key} was deleted while it was being read. Run this again.`);
}

/** The object's lines as bytes, a piece at a time. It checks gzip's checksum. */
export async function* unzip(object: OpenObject): AsyncGenerator<Buffer> {
  const stored = storedObject(object.url);
  let gunzip: Gunzip;
  try {
    const whole = unzipAtOnce(object);
    gunzip = whole?.engine ?? createGunzip({ chunkSize: CHUNK_BYTES });
    if (whole) yield whole.buffer;
    // The reader of the stream sees any error, so the pipeline's callback has nothing to add.
    else yield* pipeline(Readable.from(object.chunks), gunzip, () => {});
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? damaged(stored, 'it does not unzip') : error;
  }
  // zlib passes over some bytes after the end, at which other readers stop.
  if (gunzip.bytesWritten !== object.size) throw damaged(stored, 'it has bytes after its end');
}

/** A minute's batch takes several times as long through a stream. Undefined for an object that is too large. */
function unzipAtOnce({ start, size }: OpenObject): Unzipped | undefined {
  if (start.length !== size || size < LENGTH_BYTES) return undefined;
  // gzip ends with the unzipped length, and one buffer of that size saves a copy.
  const length = start.readUInt32LE(size - LENGTH_BYTES);
  if (length > MAX_AT_ONCE_BYTES) return undefined;
  return gunzipSync(start, { chunkSize: constants.Z_MIN_CHUNK + length, info: true }) as unknown as Unzipped;
}

/** The object's records, a block at a time. `hash` is fed the unzipped bytes. */
export async function* readRecords(object: OpenObject, hash?: Hash): AsyncGenerator<EventRecord[]> {
  const stored = storedObject(object.url);
  const splitter = new LineSplitter();
  for await (const chunk of unzip(object)) {
    hash?.update(chunk);
    yield splitter.add(chunk).map((line) => parseRecord(line.toString(), stored));
  }
  if (splitter.pendingBytes > 0) throw damaged(stored, 'its last line is cut off');
}

/** Throws unless the object unzips, to lines that are all records. */
export async function countRecords(object: OpenObject): Promise<number> {
  let count = 0;
  for await (const records of readRecords(object)) count += records.length;
  return count;
}

function parseRecord(line: string, stored: Stored): EventRecord {
  const record = parseStoredJson(line, stored) as EventRecord | null;
  refuseNewerFormat(record, stored);
  if (typeof record?.raw !== 'string') throw damaged(stored, 'a line is not a record');
  const wrong = RECORD_COLUMNS.find(({ name, type }) => record[name] !== undefined && !IS_OF_TYPE[type](record[name]));
  if (wrong) throw damaged(stored, `a line's ${wrong.name} is not a ${wrong.type}`);
  return record;
}
