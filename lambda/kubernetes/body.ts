import type { Readable } from 'node:stream';
import { MIB } from '../sizes.js';

/** Holds one reply at a time, in memory that the next reply uses again. */
export class BodyBuffer {
  readonly #maxBytes: number;
  #buffer = Buffer.alloc(0);

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** The bytes are good until the next call. Of a body past the limit, the rest is dropped, with its connection. */
  async read(body: Readable): Promise<{ bytes: Buffer; isWhole: boolean }> {
    let length = 0;
    for await (const chunk of body as AsyncIterable<Buffer>) {
      const needed = length + chunk.length;
      if (needed > this.#maxBytes) return { bytes: this.#buffer.subarray(0, length), isWhole: false };
      if (needed > this.#buffer.length) {
        // Pages of memory that are never written cost nothing, so growing in big steps is cheapest.
        const larger = Buffer.allocUnsafeSlow(Math.min(this.#maxBytes, Math.max(needed * 4, 16 * MIB)));
        this.#buffer.copy(larger, 0, 0, length);
        this.#buffer = larger;
      }
      length += chunk.copy(this.#buffer, length);
    }
    return { bytes: this.#buffer.subarray(0, length), isWhole: true };
  }
}
