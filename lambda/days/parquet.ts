// How records are spelt in a day file. It is written in parts that can be joined without decoding them.

import { gzipSync } from 'node:zlib';
import { type FileMetaData, parquetMetadata, type SchemaElement } from 'hyparquet';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { DAY_FILE_COLUMNS } from '../catalog/views.js';
import type { Chunks } from '../log/ports.js';
import type { ColumnType } from '../model/columns.js';
import type { Rise, Subject } from '../model/fold.js';
import { type RecordColumns, recordTime } from '../model/record.js';
import { formatTime } from '../time.js';
import type { Times } from './index-file.js';

/** A time is in milliseconds since the epoch. */
export type Cell = string | bigint | boolean | null;

type Partition = Record<'cluster' | 'dt', string>;

const PARQUET_TYPES: Record<ColumnType, Omit<SchemaElement, 'name'>> = {
  string: { type: 'BYTE_ARRAY', converted_type: 'UTF8' },
  bigint: { type: 'INT64' },
  boolean: { type: 'BOOLEAN' },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MILLIS' },
  },
};

const DAY_FILE_SCHEMA: SchemaElement[] = [
  { name: 'root', num_children: DAY_FILE_COLUMNS.length },
  ...DAY_FILE_COLUMNS.map(({ name, type }) => ({ name, repetition_type: 'OPTIONAL' as const, ...PARQUET_TYPES[type] })),
];

/** What the fold gives a record. A part of the open day has no counts. */
export type Derived = Subject & Partial<Rise> & { previous_run_ms?: number };

/** A row of a rollup has few of a record's columns. */
type Fields = Partial<RecordColumns> & Pick<RecordColumns, 'collected_at'>;

/** As in the table of lines, the cluster is that of the path. */
export function toCells(record: Fields, derived: Derived, partition: Partition, columns = DAY_FILE_COLUMNS): Cell[] {
  return columns.map(({ name, type }) => {
    const value = partition[name as 'dt'] ?? derived[name as keyof Derived] ?? record[name as keyof Fields];
    if (value === undefined) return null;
    if (typeof value === 'number') return BigInt(value);
    return type === 'timestamp' ? BigInt(Date.parse(value as string)) : value;
  });
}

/** A row group is held as JavaScript values until it is written, so these two set the memory of a run. */
const GROUP_ROWS = 10_000;
const GROUP_CHARACTERS = 8_000_000;

const MAGIC = Buffer.from('PAR1');
const TRAILER_BYTES = 8;
const TIMES_KEY = 'kube-logbook.times';
const ROLLUP_KEY = 'kube-logbook.rollup';

/** Gzip, since Node 20 has no zstd. */
function newWriter(writer: ByteWriter): ParquetWriter {
  return new ParquetWriter({
    writer,
    schema: DAY_FILE_SCHEMA,
    codec: 'GZIP',
    compressors: { GZIP: (bytes) => gzipSync(bytes) },
  });
}

/** Turns records into one part, which is a Parquet file of its own. */
export class PartWriter {
  readonly #partition: Partition;
  readonly #bytes = new ByteWriter();
  readonly #parquet = newWriter(this.#bytes);
  #rows: Cell[][] = [];
  #characters = 0;
  #earliest = Number.POSITIVE_INFINITY;
  #latest = Number.NEGATIVE_INFINITY;

  constructor(partition: Partition) {
    this.#partition = partition;
  }

  /** Of the row groups that are complete. */
  get size(): number {
    return this.#bytes.offset;
  }

  get times(): Times | undefined {
    if (this.#earliest > this.#latest) return undefined;
    return { earliest: formatTime(this.#earliest), latest: formatTime(this.#latest) };
  }

  /** `began` is the earliest time that the row tells of. */
  add(record: Fields, derived: Derived, began = record.first_seen ? Date.parse(record.first_seen) : Infinity): void {
    const time = recordTime(record);
    this.#earliest = Math.min(this.#earliest, time, began);
    this.#latest = Math.max(this.#latest, time);
    const cells = toCells(record, derived, this.#partition);
    this.#rows.push(cells);
    for (const cell of cells) this.#characters += typeof cell === 'string' ? cell.length : 0;
    if (this.#rows.length >= GROUP_ROWS || this.#characters >= GROUP_CHARACTERS) this.#writeGroup();
  }

  /** A part's `rollup` travels in its footer, which joining drops. */
  finish(rollup?: Buffer): Buffer {
    if (this.#rows.length > 0) this.#writeGroup();
    this.#parquet.kvMetadata = [
      { key: TIMES_KEY, value: this.times && `${this.times.earliest} ${this.times.latest}` },
      { key: ROLLUP_KEY, value: rollup?.toString('base64') },
    ].filter(({ value }) => value !== undefined);
    this.#parquet.finish();
    return Buffer.from(this.#bytes.getBuffer());
  }

  #writeGroup(): void {
    const columnData = DAY_FILE_COLUMNS.map(({ name, type }, index) => ({
      name,
      data: this.#rows.map((cells) => cells[index]),
      // A day's texts come in no order, so their bounds would skip nothing.
      statistics: type === 'timestamp',
      // It would hold offsets that joining moves.
      offsetIndex: false,
    }));
    this.#parquet.write({ columnData, rowGroupSize: this.#rows.length });
    this.#rows = [];
    this.#characters = 0;
  }
}

/** Strings the parts' row groups together under one footer. It holds one part at a time. */
export class PartJoiner {
  records = 0;
  times: Times | undefined;
  /** Those of the parts so far, which are parts themselves. */
  readonly rollups: Buffer[] = [];

  async *join(parts: Chunks): AsyncGenerator<Buffer> {
    const ends = new ByteWriter();
    const whole = newWriter(ends);
    let offset = MAGIC.length;
    yield MAGIC;
    for await (const part of parts) {
      const footer = part.subarray(-(part.readUInt32LE(part.length - TRAILER_BYTES) + TRAILER_BYTES + MAGIC.length));
      const metadata = parquetMetadata(new Uint8Array(footer).buffer);
      this.#count(metadata);
      moveBy(metadata, BigInt(offset - MAGIC.length));
      whole.row_groups.push(...metadata.row_groups);
      const groups = part.subarray(MAGIC.length, -(metadata.metadata_length + TRAILER_BYTES));
      offset += groups.length;
      yield groups;
    }
    whole.num_rows = BigInt(this.records);
    whole.finish();
    yield Buffer.from(ends.getBuffer(), MAGIC.length);
  }

  #count({ num_rows, key_value_metadata }: FileMetaData): void {
    this.records += Number(num_rows);
    const [span, rollup] = [TIMES_KEY, ROLLUP_KEY].map(
      (it) => key_value_metadata?.find(({ key }) => key === it)?.value,
    );
    if (rollup) this.rollups.push(Buffer.from(rollup, 'base64'));
    const own = span?.split(' ') ?? [];
    const times = [...own, ...Object.values(this.times ?? {})].sort();
    const [earliest, latest] = [times[0], times.at(-1)];
    this.times = earliest && latest ? { earliest, latest } : undefined;
  }
}

function moveBy({ row_groups }: FileMetaData, shift: bigint): void {
  for (const chunk of row_groups.flatMap(({ columns }) => columns)) {
    const { meta_data } = chunk;
    chunk.file_offset += shift;
    if (meta_data) meta_data.data_page_offset += shift;
    if (meta_data?.dictionary_page_offset !== undefined) meta_data.dictionary_page_offset += shift;
  }
}
