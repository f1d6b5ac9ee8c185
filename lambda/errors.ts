/** A failure whose message is written for the user: what happened, where, and what to do. It holds no credential. */
export class LogbookError extends Error {
  override name = 'LogbookError';
}

/** A flag, context key or environment variable that cannot work. Trying again will not help. */
export class UsageError extends LogbookError {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node gives to file and socket errors, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
