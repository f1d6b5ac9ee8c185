/** A failure whose message is written for the user: what happened, where, and what to do. It holds no credential. */
export class LogbookError extends Error {
  override name = 'LogbookError';
}

/** A flag, context key or environment variable that cannot work. Trying again will not help. */
export class UsageError extends LogbookError {
  override name = 'UsageError';
}

/** What is stored is not what was written. It stays so until someone restores or removes it. */
export class DamagedError extends LogbookError {
  override name = 'DamagedError';
}

/** These credentials are not valid, or lack a right. It says nothing about what is stored. */
export class DeniedError extends LogbookError {
  override name = 'DeniedError';
}

/** A failure that may pass by itself, such as a reset, a timeout or throttling. Try again. */
export class TransientError extends LogbookError {
  override name = 'TransientError';
}

/** A later release wrote this. It is sound, and an upgrade reads it. */
export class NewerFormatError extends LogbookError {
  override name = 'NewerFormatError';
}

/** For `catch`: an error of these classes is an answer, and gives undefined. */
export function ignoringErrors(...classes: (typeof LogbookError)[]): (error: unknown) => undefined {
  return (error) => {
    if (!classes.some((it) => error instanceof it)) throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node gives to file and socket errors, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
