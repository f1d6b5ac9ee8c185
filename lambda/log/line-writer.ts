import { createHash } from 'node:crypto';
import { finished } from 'node:stream/promises';
import { createGzip, type Gzip, gzipSync } from 'node:zlib';
import { KIB } from '../sizes.js';

/** Lines go to zlib in blocks of this many bytes, since each call crosses to another thread. */
const BLOCK_BYTES = 256 * KIB;

/** A batch's lines, compressed. */
export interface Lines {
  count: number;
  sha256: string;
  gzip: Buffer[];
}

/** Streams lines into one gzip in memory. zlib works on one block while the next is filled. */
export class LineWriter {
  readonly #hash = createHash('sha256');
  readonly #compressed: Buffer[] = [];
  #compressedBytes = 0;
  #count = 0;
  #block = '';
  #gzip: Gzip | undefined;
  #written: Promise<unknown> = Promise.resolve();

  /** The compressed size so far. It lags by the block or two that zlib has not finished. */
  get compressedBytes(): number {
    return this.#compressedBytes;
  }

  /** Whether the caller should wait for `flush` before it adds more. */
  get needsFlush(): boolean {
    return this.#block.length >= BLOCK_BYTES;
  }

  add(line: string): void {
    this.#count += 1;
    this.#block += line;
  }

  async flush(): Promise<void> {
    const block = this.#takeBlock();
    await this.#written;
    this.#gzip ??= createGzip({ chunkSize: BLOCK_BYTES }).on('data', (chunk: Buffer) => this.#keep(chunk));
    const gzip = this.#gzip;
    this.#written = new Promise((resolve) => gzip.write(block, resolve));
  }

  async finish(): Promise<Lines> {
    if (this.#gzip) await finished(this.#gzip.end(this.#takeBlock()));
    else this.#keep(gzipSync(this.#takeBlock()));
    return { count: this.#count, sha256: this.#hash.digest('hex'), gzip: this.#compressed };
  }

  #takeBlock(): Buffer {
    const block = Buffer.from(this.#block);
    this.#block = '';
    this.#hash.update(block);
    return block;
  }

  #keep(chunk: Buffer): void {
    this.#compressed.push(chunk);
    this.#compressedBytes += chunk.length;
  }
}
