import { TextDecoder } from 'node:util';
// The package's other entry points add 180 kB of tables to a bundle.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { LogbookError } from './errors.js';

/** `stream` says that more chunks follow. */
export type Decode = (chunk: Uint8Array, options?: { stream: boolean }) => string;

/** UTF-16 with no mark can be valid UTF-8, with a zero between its letters. Log rotation leaves zeros only in runs. */
const SPACED_BY_ZEROS = /\0[^\0]\0/;

export function decodeText(bytes: Uint8Array, name: string): string {
  return decoderOf(bytes, name)(bytes);
}

/** Reads UTF-8, or what a byte order mark names. It guesses nothing, since wrong text would be archived for good. */
export function decoderOf(firstBytes: Uint8Array, name: string): Decode {
  const decoder = new TextDecoder(getBOMEncoding(firstBytes) ?? 'utf-8', { fatal: true });
  return (chunk, options) => {
    try {
      const text = decoder.decode(chunk, options);
      if (!SPACED_BY_ZEROS.test(text)) return text;
    } catch {}
    throw new LogbookError(
      `${name} is not UTF-8, nor UTF-16 with a byte order mark. Save it as UTF-8, or convert it from its encoding, as ` +
        'with: iconv -f WINDOWS-1252 -t UTF-8 (or -f UTF-16LE)',
    );
  };
}
