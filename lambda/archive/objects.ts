import type { Hash } from 'node:crypto';
import { createGunzip } from 'node:zlib';
import { codeOf } from '../errors.js';
import { normalizeTime } from '../time.js';
import { type ColumnType, RECORD_COLUMNS } from './columns.js';
import { damaged, parseStoredJson, refuseLaterFormat, type Stored, storedObject } from './format.js';
import type { EventRecord } from './record.js';

const IS_OF_TYPE: Record<ColumnType, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  bigint: Number.isSafeInteger,
  boolean: (value) => typeof value === 'boolean',
  timestamp: (value) => normalizeTime(value) !== undefined,
};

/** The records of a batch or an import, a block at a time. `hash` is fed the unzipped bytes. */
export async function* readRecords(gzip: Buffer, stored: Stored, hash?: Hash): AsyncGenerator<EventRecord[]> {
  const gunzip = createGunzip({ chunkSize: 256 * 1024 }).end(gzip);
  const decoder = new TextDecoder();
  let partial = '';
  try {
    for await (const chunk of gunzip as AsyncIterable<Buffer>) {
      hash?.update(chunk);
      const lines = decoder.decode(chunk, { stream: true }).split('\n');
      lines[0] = partial + lines[0];
      partial = lines.pop() as string;
      yield lines.map((line) => parseRecord(line, stored));
    }
  } catch (error) {
    throw codeOf(error)?.startsWith('Z_') ? damaged(stored, 'it does not unzip') : error;
  }
  if (partial !== '') throw damaged(stored, 'its last line is cut off');
  // zlib passes over some bytes after the end, at which other readers stop.
  if (gunzip.bytesWritten !== gzip.length) throw damaged(stored, 'it has bytes after its end');
}

/** Throws unless the object unzips, to lines that are all records. */
export async function countRecords(gzip: Buffer, url: string): Promise<number> {
  let count = 0;
  for await (const records of readRecords(gzip, storedObject(url))) count += records.length;
  return count;
}

function parseRecord(line: string, stored: Stored): EventRecord {
  const record = parseStoredJson(line, stored) as EventRecord | null;
  refuseLaterFormat(record, stored);
  if (typeof record?.raw !== 'string') throw damaged(stored, 'a line is not a record');
  const wrong = RECORD_COLUMNS.find(({ name, type }) => record[name] !== undefined && !IS_OF_TYPE[type](record[name]));
  if (wrong) throw damaged(stored, `a line's ${wrong.name} is not a ${wrong.type}`);
  return record;
}
