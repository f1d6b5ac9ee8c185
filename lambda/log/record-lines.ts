// Reading a batch for one who passes its lines on. `raw` is half of each line, and is never parsed.

import { createHash } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import type { EventRecord, RecordColumns } from '../model/record.js';
import { MIB } from '../sizes.js';
import { damaged, parseStoredJson, refuseNewerFormat, type Stored, storedObject } from '../stored.js';
import { type OpenObject, unzip } from './objects.js';

export interface RecordLine {
  record: RecordColumns;
  /** The whole record, as it is stored. */
  json: string;
  /** `raw` as the line spells it, with a backslash before each quote. */
  escapedRaw: string;
}

// Within a string every quote is escaped, so Event text cannot pass for either.
const RAW_START = ',"raw":"';
const RAW_END = '}"';

/** A larger batch is unzipped twice, since every destination may be reading one at the same time. */
const MAX_HELD_BYTES = 4 * MIB;

/**
 * A block at a time, and none of a damaged batch. The object's chunks may be read twice. The columns' types go
 * unchecked, since the hash shows that the collector wrote them.
 */
export async function* readLines(object: OpenObject, sha256: string): AsyncGenerator<RecordLine[]> {
  const stored = storedObject(object.url);
  const decoder = new StringDecoder();
  let rest = '';
  for await (const chunk of await unzipChecked(object, sha256)) {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield lines.map((json) => parseLine(json, stored));
  }
  if (rest !== '') throw damaged(stored, 'its last line is cut off');
}

async function unzipChecked(object: OpenObject, sha256: string): Promise<Buffer[] | AsyncIterable<Buffer>> {
  const hash = createHash('sha256');
  const held: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of unzip(object)) {
    hash.update(chunk);
    bytes += chunk.length;
    if (bytes <= MAX_HELD_BYTES) held.push(chunk);
  }
  if (hash.digest('hex') !== sha256) {
    throw damaged(storedObject(object.url), "its lines do not match its header's hash");
  }
  return bytes <= MAX_HELD_BYTES ? held : unzip(object);
}

function parseLine(json: string, stored: Stored): RecordLine {
  const start = json.indexOf(RAW_START);
  const end = json.indexOf(RAW_END, start);
  const withoutRaw = start < 0 || end < 0 ? json : json.slice(0, start) + json.slice(end + RAW_END.length);
  const record = parseStoredJson(withoutRaw, stored) as RecordColumns | null;
  refuseNewerFormat(record, stored);
  if (typeof record?.collected_at !== 'string') throw damaged(stored, 'a line is not a record');
  return { record, json, escapedRaw: json.slice(start + RAW_START.length, end + 1) };
}

export function lineOf(record: EventRecord): RecordLine {
  return parseLine(JSON.stringify(record), storedObject('a record'));
}
