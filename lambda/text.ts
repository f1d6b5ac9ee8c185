import { filesize } from 'filesize';

const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Untrusted text as one line that cannot steer a terminal: control and direction characters are spelt out. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, (char) => SHORT_ESCAPES[char] ?? unicodeEscape(char));
}

/** One UTF-16 unit, as JSON spells it. */
export function unicodeEscape(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** `1 batch`, `1,204 batches`. */
export function counted(count: number, noun: string): string {
  const plural = noun.endsWith('ch') ? `${noun}es` : `${noun}s`;
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** `1,204`. Intl would cost every run the time to load its locale data. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** `940 B`, `1.2 MB`, in powers of 1,000. */
export function formatBytes(bytes: number): string {
  return filesize(bytes, { round: 1, pad: bytes >= 1000 });
}

/** At most `length` UTF-16 units, with a mark where it was cut, and never half a character. */
export function cut(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Undefined for what is not JSON. The parser's own message would quote the text, which can hold a credential. */
export function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}
