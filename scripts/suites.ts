// What a test file says of itself, in a comment at its top.
import { readFileSync } from 'node:fs';
import type { ProgramSet } from './programs.js';

/** From a line `// needs: a b`. */
export function needsOf(file: string): ProgramSet[] {
  return (/^\/\/ needs: (.+)$/m.exec(readFileSync(file, 'utf8'))?.[1]?.split(' ') ?? []) as ProgramSet[];
}

/** It needs no server, and has no line `// slow: <why>`. */
export function isQuick(file: string): boolean {
  return needsOf(file).length === 0 && !/^\/\/ slow: /m.test(readFileSync(file, 'utf8'));
}
