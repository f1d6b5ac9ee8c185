const NEWLINE = 0x0a;

/**
 * Cuts bytes into lines, at `\n` alone. `node:readline` would also cut at a U+2028 within an Event, and would not tell
 * a whole last line from one that is cut off.
 */
export class LineSplitter {
  #parts: Buffer[] = [];
  #pendingBytes = 0;

  /** The size of the line that has begun and not ended. */
  get pendingBytes(): number {
    return this.#pendingBytes;
  }

  /** The lines that this chunk completes, without their ends. */
  add(chunk: Buffer): Buffer[] {
    const lines: Buffer[] = [];
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      lines.push(this.#complete(chunk.subarray(start, end)));
      start = end + 1;
    }
    if (start < chunk.length) {
      this.#parts.push(chunk.subarray(start));
      this.#pendingBytes += chunk.length - start;
    }
    return lines;
  }

  /** The last line, if it has no end. */
  end(): Buffer[] {
    return this.#pendingBytes > 0 ? [this.#complete(Buffer.alloc(0))] : [];
  }

  #complete(lastPart: Buffer): Buffer {
    if (this.#pendingBytes === 0) return lastPart;
    const line = Buffer.concat([...this.#parts, lastPart]);
    this.#parts = [];
    this.#pendingBytes = 0;
    return line;
  }
}
