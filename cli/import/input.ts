import { open } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Decode, decoderOf } from '../../lambda/encodings.js';
import { codeOf, LogbookError } from '../../lambda/errors.js';
import { LineSplitter } from '../../lambda/lines.js';
import { KIB, MIB } from '../../lambda/sizes.js';
import { NESTED_TOO_DEEP } from '../../lambda/yaml-limits.js';

/** Of one file, unzipped. An import holds what it has read in memory, zipped, until the whole file has proved sound. */
const MAX_FILE_BYTES = 4096 * MIB;

/** Of one line, or of one JSON or YAML document, which is parsed as a whole. */
export const MAX_DOCUMENT_BYTES = 256 * MIB;

/** Enough to tell a file's kind by. */
const SAMPLE_BYTES = 64 * KIB;

/** Firehose can zip what a CloudWatch subscription has zipped already. */
const MAX_GZIP_LAYERS = 2;

type Chunks = AsyncIterable<Buffer>;

export function tooLarge(where: string): LogbookError {
  return new LogbookError(
    `${where} is over ${MAX_DOCUMENT_BYTES / MIB} MiB, the limit for one document. Save one namespace at a time, or ` +
      `turn it into lines with: jq -c '.items[]'`,
  );
}

/** A file's lines, in blocks, unzipped and decoded. `-` is stdin. */
export async function* readLines(path: string, name: string): AsyncGenerator<string[]> {
  try {
    let { start, chunks } = await peek(path === '-' ? process.stdin : await openFile(path));
    for (let layer = 0; layer < MAX_GZIP_LAYERS && isGzip(start); layer++) {
      ({ start, chunks } = await peek(pipeline(Readable.from(chunks), createGunzip({ chunkSize: MIB }), () => {})));
    }
    refuseBinary(start, name);
    yield* splitLines(chunks, decoderOf(start, name), name);
  } catch (error) {
    const code = codeOf(error);
    if (code?.startsWith('Z_'))
      throw new LogbookError(`${name} is cut off or damaged: it does not unzip. Copy it again.`);
    if (code === 'EISDIR') throw new LogbookError(`${name} is a folder. Name the files in it, as in ${name}/*.json.`);
    throw code ? new LogbookError(`cannot read ${name} (${code}). Check the path.`) : error;
  }
}

async function openFile(path: string): Promise<Chunks> {
  const file = await open(path);
  if ((await file.stat()).size <= MAX_FILE_BYTES) return file.createReadStream({ highWaterMark: MIB });
  await file.close();
  throw fileTooLarge(path);
}

function fileTooLarge(name: string): LogbookError {
  return new LogbookError(
    `${name} is over ${MAX_FILE_BYTES / 1024 / MIB} GiB, the limit for an import. Cut it up with "split -C 2G", and import the parts.`,
  );
}

async function peek(source: Chunks): Promise<{ start: Buffer; chunks: Chunks }> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < SAMPLE_BYTES) {
    const { done, value } = await iterator.next();
    if (done) break;
    start = Buffer.concat([start, value]);
  }
  async function* chunks(): AsyncGenerator<Buffer> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { start, chunks: chunks() };
}

function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

function refuseBinary(start: Buffer, name: string): void {
  const magic = start.toString('latin1', 0, 262);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the signatures of zip, xz, zstd, bzip2 and tar
  if (!/^(PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d1AY|.{257}ustar)/s.test(magic)) return;
  throw new LogbookError(
    `${name} is compressed, or an archive of files. Unpack it, and import the files of Events in it: a support bundle has them in cluster-resources/events.`,
  );
}

async function* splitLines(chunks: Chunks, decode: Decode, name: string): AsyncGenerator<string[]> {
  const splitter = new LineSplitter();
  const density = new DensityCheck();
  let total = 0;
  let line = 1;
  let lines: Buffer[] = [];
  for await (const chunk of chunks) {
    if (lines.length > 0) yield lines.map(asText);
    const utf8 = Buffer.from(decode(chunk, { stream: true }));
    total += utf8.length;
    if (total > MAX_FILE_BYTES) throw fileTooLarge(name);
    density.add(utf8);
    if (density.isExceeded) throw new LogbookError(`${name}, line ${line}: ${TOO_DENSE}`);
    lines = splitter.add(utf8);
    line += lines.length;
    if (splitter.pendingBytes > MAX_DOCUMENT_BYTES) throw tooLarge(`a line of ${name}`);
  }
  decode(Buffer.alloc(0));
  // The form is told by the first block, which in a short file must have a last line that has no end.
  yield [...lines, ...splitter.end()].map(asText);
}

/** Files that were joined have a byte order mark each. */
function asText(line: Buffer): string {
  return line.toString().replace(/^\ufeff/, '');
}

export const TOO_DEEP = `${NESTED_TOO_DEEP}, far more than any Event. Remove that part.`;

export const TOO_DENSE =
  'it has millions of tiny values, such as {}, which are not Events and would use up the memory. Remove that part.';

/** What each byte adds to the excess: an object or a list must come with 12 characters, and a value or a line with 5. */
const WEIGHTS = new Int8Array(256).fill(-1);
for (const [characters, weight] of Object.entries({ '{[': 11, ',\n': 4, ' \t\r': 0 })) {
  for (const byte of Buffer.from(characters)) WEIGHTS[byte] = weight;
}

/** About a million empty objects, and more than the message of any Event that etcd would take can come to. */
const MAX_EXCESS = 18_000_000;

const STEP_BYTES = 16 * KIB;

/**
 * Parsed, `{}` takes twenty times its size, so a limit on bytes does not limit memory. This judges text before it is
 * parsed or held, whether it is JSON, YAML or a string. Real objects, with their names and text, keep the excess near 0.
 */
export class DensityCheck {
  #excess = 0;

  get isExceeded(): boolean {
    return this.#excess > MAX_EXCESS;
  }

  add(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length && !this.isExceeded; at += STEP_BYTES) {
      // Sound text earns no credit for what comes after it.
      this.#excess = Math.max(0, this.#excess + weightOf(bytes.subarray(at, at + STEP_BYTES)));
    }
  }
}

function weightOf(bytes: Uint8Array): number {
  let sum = 0;
  for (let at = 0; at < bytes.length; at++) sum += WEIGHTS[bytes[at] as number] as number;
  return sum;
}

export function isTooDense(text: string): boolean {
  if (text.length * 11 <= MAX_EXCESS) return false;
  const check = new DensityCheck();
  check.add(Buffer.from(text));
  return check.isExceeded;
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const key in value) {
    if (isDeeperThan(levels - 1, (value as Record<string, unknown>)[key])) return true;
  }
  return false;
}
