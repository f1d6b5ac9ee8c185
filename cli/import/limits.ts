import { KIB } from '../../lambda/sizes.js';
import { NESTED_TOO_DEEP } from '../../lambda/yaml-limits.js';

export const TOO_DEEP = `${NESTED_TOO_DEEP}, far more than any Event. Remove that part.`;

export const TOO_DENSE =
  'it has millions of tiny values, such as {}, which are not Events and would use up the memory. Remove that part.';

/** What each byte adds to the excess: an object or a list must come with 12 characters, and a value or a line with 5. */
const WEIGHTS = new Int8Array(256).fill(-1);
for (const [characters, weight] of Object.entries({ '{[': 11, ',\n': 4, ' \t\r': 0 })) {
  for (const byte of Buffer.from(characters)) WEIGHTS[byte] = weight;
}

/** About a million empty objects, and more than the message of any Event that etcd would take can come to. */
const MAX_EXCESS = 18_000_000;

const STEP_BYTES = 16 * KIB;

/**
 * Parsed, `{}` takes twenty times its size, so a limit on bytes does not limit memory. This judges text before it is
 * parsed or held, whether it is JSON, YAML or a string. Real objects, with their names and text, keep the excess near 0.
 */
export class DensityCheck {
  #excess = 0;

  get isExceeded(): boolean {
    return this.#excess > MAX_EXCESS;
  }

  add(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length && !this.isExceeded; at += STEP_BYTES) {
      // Sound text earns no credit for what comes after it.
      this.#excess = Math.max(0, this.#excess + weightOf(bytes.subarray(at, at + STEP_BYTES)));
    }
  }
}

function weightOf(bytes: Uint8Array): number {
  let sum = 0;
  for (let at = 0; at < bytes.length; at++) sum += WEIGHTS[bytes[at] as number] as number;
  return sum;
}

export function isTooDense(text: string): boolean {
  if (text.length * 11 <= MAX_EXCESS) return false;
  const check = new DensityCheck();
  check.add(Buffer.from(text));
  return check.isExceeded;
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const key in value) {
    if (isDeeperThan(levels - 1, (value as Record<string, unknown>)[key])) return true;
  }
  return false;
}
