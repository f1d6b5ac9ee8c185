import type { CheckFinding } from '../../lambda/collect/check.js';
import { DeniedError, messageOf } from '../../lambda/errors.js';
import { printable } from '../../lambda/text.js';
import { print, showProgress } from '../terminal.js';

/** `warn`: collection works, with less than it could, or the check could not be made. All but `ok` name the fix. */
export type Finding = Omit<CheckFinding, 'check'>;

export const ok = (message: string): Finding => ({ status: 'ok', message });
export const warn = (message: string): Finding => ({ status: 'warn', message });
export const fail = (message: string): Finding => ({ status: 'fail', message });

export function warnIfDenied(message: string, error: unknown): Finding {
  return error instanceof DeniedError ? warn(`not checked: ${message}`) : fail(message);
}

/** Runs checks one by one, and goes on after a failure, so that one run shows all that is wrong. */
export class Checklist {
  readonly findings: CheckFinding[] = [];
  readonly #isQuiet: boolean;

  constructor(isQuiet: boolean) {
    this.#isQuiet = isQuiet;
  }

  /** Gives what `probe` found, for the checks that need it, or undefined if it threw. */
  async check<T>(
    check: string,
    probe: () => Promise<T> | T,
    judge: (found: T) => Finding,
    onError: (message: string, error: unknown) => Finding = fail,
  ): Promise<T | undefined> {
    showProgress(`checking ${check}`);
    try {
      const found = await probe();
      this.add(check, judge(found));
      return found;
    } catch (error) {
      this.add(check, onError(messageOf(error), error));
      return undefined;
    }
  }

  /** For a check from the outside, where a right that you lack says nothing about the deployment. */
  async prove(check: string, probe: () => Promise<Finding>): Promise<void> {
    await this.check(check, probe, (finding) => finding, warnIfDenied);
  }

  add(check: string, finding: Finding): void {
    this.findings.push({ check, ...finding });
    if (!this.#isQuiet) print(`${finding.status.padEnd(6)}${check.padEnd(18)}${printable(finding.message)}`);
  }
}
