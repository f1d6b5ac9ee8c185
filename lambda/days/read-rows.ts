import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';

/** These columns of a small Parquet file that compaction wrote, such as a rollup. */
export function readRows(bytes: Buffer, columns: string[]): Promise<Record<string, unknown>[]> {
  const compressors = { GZIP: (zipped: Uint8Array) => gunzipSync(zipped) };
  return parquetReadObjects({ file: new Uint8Array(bytes).buffer, columns, compressors });
}
