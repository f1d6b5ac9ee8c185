import { randomUUID } from 'node:crypto';
import { chmodSync, chownSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';

/**
 * Whole or not at all, so that a full disk leaves the old file. A link is followed, and the file keeps its mode and
 * owner. `mode` is for a new one.
 */
export function replaceFile(path: string, text: string, mode = 0o666): void {
  const old = statSync(path, { throwIfNoEntry: false });
  if (old && !old.isFile()) {
    // A rename would take the place of a device or a pipe, such as /dev/stdout.
    writeFileSync(path, text);
    return;
  }
  const target = old ? realpathSync(path) : path;
  const temporary = `${target}.${randomUUID()}`;
  try {
    writeFileSync(temporary, text, { mode: old?.mode ?? mode, flush: true });
    if (old) chmodSync(temporary, old.mode);
    if (old && process.getuid?.() === 0) chownSync(temporary, old.uid, old.gid);
    renameSync(temporary, target);
  } finally {
    rmSync(temporary, { force: true });
  }
}
