const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;

/** A place in JSON text. Every byte of a multi-byte character is above 127, so none can pass for punctuation. */
export class JsonCursor {
  at = 0;
  readonly #bytes: Buffer;
  #keyStart = 0;
  #keyEnd = 0;
  #hasEscape = false;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  /** The next byte that is not white space. */
  peek(): number | undefined {
    const bytes = this.#bytes;
    while (this.at < bytes.length && (bytes[this.at] as number) <= SPACE) this.at++;
    return bytes[this.at];
  }

  /** Steps into an object or an array. False if it is empty, and was left at once. */
  enter(open: number): boolean {
    this.#expect(open);
    return !this.#take(open === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY);
  }

  /** After a member: false if it was the last one, and `close` was passed. */
  next(close: number): boolean {
    if (this.#take(close)) return false;
    this.#expect(COMMA);
    return true;
  }

  readKey(): void {
    this.#expect(QUOTE);
    this.#hasEscape = false;
    this.#keyStart = this.at;
    this.at = this.#endOfString(this.at);
    this.#keyEnd = this.at - 1;
    this.#expect(COLON);
  }

  /** Whether the key that was just read is this ASCII name, however it is spelt. */
  keyIs(name: string): boolean {
    const start = this.#keyStart;
    if (this.#hasEscape) return JSON.parse(this.#bytes.toString('utf8', start - 1, this.#keyEnd + 1)) === name;
    if (this.#keyEnd - start !== name.length) return false;
    for (let at = 0; at < name.length; at++) if (this.#bytes[start + at] !== name.charCodeAt(at)) return false;
    return true;
  }

  parse(): unknown {
    const start = this.at;
    this.skip();
    return JSON.parse(this.#bytes.toString('utf8', start, this.at));
  }

  /** Moves to the comma or the bracket that ends the value here. */
  skip(): void {
    const bytes = this.#bytes;
    let depth = 0;
    let at = this.at;
    while (at < bytes.length) {
      const byte = bytes[at];
      if (byte === QUOTE) {
        at = this.#endOfString(at + 1);
        continue;
      }
      const isClosing = byte === CLOSE_OBJECT || byte === CLOSE_ARRAY;
      if (depth === 0 && (isClosing || byte === COMMA)) {
        this.at = at;
        return;
      }
      if (isClosing) depth--;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      at++;
    }
    throw new SyntaxError('cut off');
  }

  #endOfString(from: number): number {
    const bytes = this.#bytes;
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) return at + 1;
      if (byte !== BACKSLASH) continue;
      this.#hasEscape = true;
      at++;
    }
    throw new SyntaxError('cut off');
  }

  #take(byte: number): boolean {
    const isThere = this.peek() === byte;
    if (isThere) this.at++;
    return isThere;
  }

  #expect(byte: number): void {
    if (!this.#take(byte)) throw new SyntaxError('not a list');
  }
}
