import { TextDecoder } from 'node:util';
// The package's other entry points add 180 kB of tables to a bundle.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { LogbookError } from './errors.js';

/** UTF-16 with no mark can be valid UTF-8, with a zero between its letters. Log rotation leaves zeros only in runs. */
const SPACED_BY_ZEROS = /\0[^\0]\0/;

export function decodeText(bytes: Uint8Array, name = 'the text'): string {
  return new Decoder(bytes, name).decode(bytes, { line: 1, stream: false });
}

/** Reads UTF-8, or what a byte order mark names. It guesses nothing, since wrong text would be archived for good. */
export class Decoder {
  readonly #name: string;
  readonly #decoder: TextDecoder;
  /** A decoder does not say where it failed, so this one stays a chunk behind, to go over that chunk again. */
  readonly #behind: TextDecoder;

  constructor(firstBytes: Uint8Array, name: string) {
    this.#name = name;
    this.#decoder = new TextDecoder(getBOMEncoding(firstBytes) ?? 'utf-8', { fatal: true });
    this.#behind = new TextDecoder(this.#decoder.encoding, { fatal: true });
  }

  /** `line` is where the chunk starts. `stream` says that more follow. */
  decode(chunk: Uint8Array, { line, stream }: { line: number; stream: boolean }): string {
    let text: string;
    try {
      text = this.#decoder.decode(chunk, { stream });
    } catch {
      throw this.#refusal(line, this.#textBeforeFault(chunk));
    }
    if (SPACED_BY_ZEROS.test(text)) throw this.#refusal(line, text);
    this.#behind.decode(chunk, { stream });
    return text;
  }

  #textBeforeFault(chunk: Uint8Array): string {
    let text = '';
    try {
      for (const byte of chunk) text += this.#behind.decode(Uint8Array.of(byte), { stream: true });
    } catch {
      // The fault is reached.
    }
    return text;
  }

  #refusal(firstLine: number, text: string): LogbookError {
    const [sound = ''] = text.split(SPACED_BY_ZEROS, 1);
    return new LogbookError(
      `${this.#name}, line ${firstLine + sound.split('\n').length - 1}: not UTF-8, nor UTF-16 with a byte order mark. ` +
        'Save it as UTF-8, or convert it from its encoding, as with: iconv -f WINDOWS-1252 -t UTF-8',
    );
  }
}
