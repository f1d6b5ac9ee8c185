import { gunzipSync } from 'node:zlib';
import { parquetMetadataAsync, parquetReadObjects } from 'hyparquet';

/** These columns of a Parquet file that compaction wrote, one row group at a time. A time is in milliseconds. */
export async function* readRowGroups(bytes: Buffer, wanted: string[]): AsyncGenerator<Record<string, unknown>[]> {
  const file = {
    byteLength: bytes.length,
    slice: (start: number, end?: number) => new Uint8Array(bytes.subarray(start, end)).buffer,
  };
  const metadata = await parquetMetadataAsync(file);
  const columns = wanted.filter((name) => metadata.schema.some((it) => it.name === name));
  const compressors = { GZIP: (input: Uint8Array) => new Uint8Array(gunzipSync(input)) };
  // The reader's own decoder would take a U+FEFF at the start of a message for a byte order mark.
  const stringFromBytes = (text?: Uint8Array) => text && Buffer.from(text).toString();
  const parsers = { timestampFromMilliseconds: (ms: bigint) => ms, stringFromBytes };
  let rowStart = 0;
  for (const { num_rows } of metadata.row_groups) {
    const rowEnd = rowStart + Number(num_rows);
    yield await parquetReadObjects({ file, metadata, columns, compressors, parsers, rowStart, rowEnd });
    rowStart = rowEnd;
  }
}
