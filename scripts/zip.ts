import { crc32 } from 'node:zlib';

const VERSION = 20;
const MADE_ON_UNIX = 3 << 8;
const FIRST_OF_1980 = (1 << 5) | 1;

/** Lambda runs code as another user, who must be able to read it. */
const READABLE_FILE = 0o100644;

/** Little-endian numbers, each with its size in bytes. */
function pack(...fields: [size: number, value: number][]): Buffer {
  return Buffer.concat(
    fields.map(([size, value]) => {
      const bytes = Buffer.alloc(size);
      bytes.writeUIntLE(value, 0, size);
      return bytes;
    }),
  );
}

/** The same files give the same bytes on any machine. So there is no time, and no compression, which varies by zlib. */
export function zipOf(files: Record<string, Buffer>): Buffer {
  const entries: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, data] of Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const name = Buffer.from(path);
    const form = pack([2, VERSION], [2, 0], [2, 0], [2, 0], [2, FIRST_OF_1980]);
    const sizes = pack([4, crc32(data)], [4, data.length], [4, data.length], [2, name.length], [2, 0]);
    const place = pack([2, 0], [2, 0], [2, 0], [2, 0], [2, READABLE_FILE], [4, offset]);
    const entry = Buffer.concat([pack([4, 0x04034b50]), form, sizes, name, data]);
    entries.push(entry);
    directory.push(Buffer.concat([pack([4, 0x02014b50], [2, MADE_ON_UNIX | VERSION]), form, sizes, place, name]));
    offset += entry.length;
  }
  const listing = Buffer.concat(directory);
  const count = entries.length;
  const end = pack([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, listing.length], [4, offset], [2, 0]);
  return Buffer.concat([...entries, listing, end]);
}
