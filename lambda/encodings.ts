// The encodings that users' files may have. Earlier releases read these, so they stay. No other is to be added.
import { isUtf8 } from 'node:buffer';

/** Text from a file as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** Judges by the first two bytes. The formats that we read all start with an ASCII character. */
function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

/** Leaves UTF-8 as it is, valid or not. `start` is the first bytes of `chunks`. */
export async function* asUtf8(chunks: AsyncIterable<Buffer>, start: Buffer): AsyncGenerator<Buffer> {
  const encoding = encodingOf(start);
  if (encoding === 'utf-8') return yield* chunks;
  const decoder = new TextDecoder(encoding);
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}

/** A line that is not UTF-8 is taken as Windows saves it. Files that were joined have a byte order mark each. */
export function decodeLine(bytes: Buffer): { text: string; isWindows1252: boolean } {
  if (isUtf8(bytes)) return { text: bytes.toString().replace(/^\ufeff/, ''), isWindows1252: false };
  // `stream` keeps Node from its short cut, which takes this encoding for Latin-1.
  return { text: new TextDecoder('windows-1252').decode(bytes, { stream: true }), isWindows1252: true };
}
