// An object's lines as records, a block at a time.

import { LineSplitter } from '../lines.js';
import { type ColumnType, RECORD_COLUMNS } from '../model/columns.js';
import {
  type EventRecord,
  identityOf,
  importHash,
  type RecordColumns,
  withoutNodesNamespace,
} from '../model/record.js';
import { KIB, MIB } from '../sizes.js';
import { damaged, parseStoredJson, refuseNewerFormat, type Stored, storedObject } from '../stored.js';
import { normalizeTime } from '../time.js';
import { isImportKey } from './keys.js';
import { headerOf, type LogObject, unzip } from './objects.js';
import type { Chunks } from './ports.js';

/** For one who passes a line on. `raw` is half of it, and is never parsed. */
export interface RecordLine {
  record: RecordColumns;
  /** The whole record, as it is stored. */
  json: string;
  /** `raw` as the line spells it, with a backslash before each quote. */
  escapedRaw: string;
}

const IS_OF_TYPE: Record<ColumnType, (value: unknown) => boolean> = {
  string: (value) => typeof value === 'string',
  bigint: Number.isSafeInteger,
  boolean: (value) => typeof value === 'boolean',
  timestamp: (value) => normalizeTime(value) !== undefined,
};

// Within a string every quote is escaped, so Event text cannot pass for either.
const RAW_START = ',"raw":"';
const RAW_END = '}"';

/** Every destination may be reading a batch at the same time. */
const MAX_HELD_BYTES = 4 * MIB;

/** More than this, zipped, goes through zlib's stream, so that its lines are not all parsed and held at once. */
const ONE_BLOCK_BYTES = 16 * KIB;

/** Damage may show only after the last block. */
export function readRecords(object: LogObject): AsyncGenerator<EventRecord[]> {
  return parseEach(object, unzip(object), parseRecord);
}

/** As `readRecords`, of only what can be shown to be whole: a batch by its header, an import by the hash in its name. */
export async function* readProvenRecords(object: LogObject): AsyncGenerator<EventRecord[]> {
  if (!isImportKey(object.key)) return yield* readRecords({ ...object, header: headerOf(object) });
  const identities: string[] = [];
  for await (const records of readRecords(object)) {
    for (const record of records) identities.push(identityOf(record));
    yield records;
  }
  if (object.key.endsWith(`/import-${importHash(identities)}.ndjson.gz`)) return;
  throw damaged(storedObject(object.url), 'its versions do not match the hash in its name');
}

/** None of a damaged batch. The columns' types go unchecked, since the hash shows that the collector wrote them. */
export async function* readLines(batch: LogObject): AsyncGenerator<RecordLine[]> {
  const { body } = batch;
  const chunks = heldIfSmall(Buffer.isBuffer(body) ? () => [body] : body);
  const isTiny = Buffer.isBuffer(body) && body.length <= ONE_BLOCK_BYTES;
  const lines = heldIfSmall(() => unzip({ ...batch, body: isTiny ? body : chunks }));
  for await (const _checked of lines());
  yield* parseEach(batch, lines(), parseLine);
}

const CREATED = /creationTimestamp\\":\\"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)[\d.]*Z/;

/** No column holds it. To the second, as in `2026-03-04T10:00:00Z`. */
export function createdAtOf(escapedRaw: string): string | undefined {
  const time = CREATED.exec(escapedRaw)?.[1];
  return time && `${time}Z`;
}

export function lineOf(record: EventRecord): RecordLine {
  return parseLine(JSON.stringify(record), storedObject('a record'));
}

/** For bytes that are needed twice. Only large ones are read twice. */
function heldIfSmall(read: () => Chunks): () => Chunks {
  let held: Buffer[] | undefined;
  async function* readAndHold(): AsyncGenerator<Buffer> {
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    for await (const chunk of read()) {
      size += chunk.length;
      if (size > MAX_HELD_BYTES) chunks = undefined;
      chunks?.push(chunk);
      yield chunk;
    }
    held = chunks;
  }
  return () => held ?? readAndHold();
}

async function* parseEach<T>(
  { url }: LogObject,
  chunks: Chunks,
  parse: (line: string, stored: Stored) => T,
): AsyncGenerator<T[]> {
  const stored = storedObject(url);
  const splitter = new LineSplitter();
  for await (const chunk of chunks) yield splitter.add(chunk).map((line) => parse(line.toString(), stored));
  if (splitter.pendingBytes > 0) throw damaged(stored, 'its last line is cut off');
}

function parseRecord(line: string, stored: Stored): EventRecord {
  const record = parseStoredJson(line, stored) as EventRecord | null;
  refuseNewerFormat(record, stored);
  if (typeof record?.raw !== 'string') throw damaged(stored, 'a line is not a record');
  const wrong = RECORD_COLUMNS.find(({ name, type }) => record[name] !== undefined && !IS_OF_TYPE[type](record[name]));
  if (wrong) throw damaged(stored, `a line's ${wrong.name} is not a ${wrong.type}`);
  return withoutNodesNamespace(record);
}

function parseLine(json: string, stored: Stored): RecordLine {
  const start = json.indexOf(RAW_START);
  const end = json.indexOf(RAW_END, start);
  const withoutRaw = start < 0 || end < 0 ? json : json.slice(0, start) + json.slice(end + RAW_END.length);
  const record = parseStoredJson(withoutRaw, stored) as RecordColumns | null;
  refuseNewerFormat(record, stored);
  if (typeof record?.collected_at !== 'string') throw damaged(stored, 'a line is not a record');
  return { record: withoutNodesNamespace(record), json, escapedRaw: json.slice(start + RAW_START.length, end + 1) };
}
