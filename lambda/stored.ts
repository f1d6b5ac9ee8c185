import { hash } from 'node:crypto';
import type * as z from 'zod';
import { DamagedError, NewerFormatError } from './errors.js';

/** The version of what is stored: records, checkpoints, headers and gaps. */
export const FORMAT = 1;

/** Of a checkpoint or a header that holds an unfinished list. Format 1's collector would store its pages again. */
export const PASS_FORMAT = 2;

/** Names stored data in an error, and says how to fix it. */
export interface Stored {
  what: string;
  fix: string;
}

export function storedObject(what: string): Stored {
  return { what, fix: 'Restore the object from a copy. With none, move it out of the archive.' };
}

export function damaged({ what, fix }: Stored, cause: string): DamagedError {
  return new DamagedError(`${what} is damaged (${cause}). ${fix}`);
}

export function parseStoredJson(text: string, stored: Stored): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw damaged(stored, 'it is not JSON');
  }
}

export function refuseNewerFormat(value: unknown, stored: Stored, newest: number = FORMAT): void {
  const format = (value as { format?: unknown } | null | undefined)?.format;
  if (typeof format === 'number' && format > newest) {
    throw new NewerFormatError(
      `${stored.what} has format ${format}, and this release reads up to format ${newest}. Upgrade kube-logbook.`,
    );
  }
}

/** Looks at `format` first: what a later release wrote is not damaged, however it looks to this one. */
export function parseStored<T>(schema: z.ZodType<T>, value: unknown, stored: Stored, newest: number = FORMAT): T {
  refuseNewerFormat(value, stored, newest);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const field = result.error.issues[0]?.path.join('.');
  throw damaged(stored, field ? `${field} is missing or wrong` : 'it is not an object');
}

/** For JSON in which one wrong digit would change what is stored or answered. */
export function withChecksum(fields: object): string {
  return JSON.stringify({ ...fields, checksum: checksumOf(fields) });
}

export function parseWithChecksum<T>(schema: z.ZodType<T>, text: string, stored: Stored, newest?: number): T {
  const value = parseStoredJson(text, stored);
  const parsed = parseStored(schema, value, stored, newest);
  const { checksum, ...fields } = value as Record<string, unknown>;
  if (checksum !== checksumOf(fields)) throw damaged(stored, 'its checksum does not match');
  return parsed;
}

export const checksumOf = (fields: object): string => sha256(JSON.stringify(fields)).slice(0, 16);

/** In hex. */
export const sha256 = (data: string | Buffer): string => hash('sha256', data);
