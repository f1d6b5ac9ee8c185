import { LogbookError, messageOf } from '../errors.js';
import { emptySummary, type RunLabels, type RunSummary } from './context.js';

/** A failed run, with what it had stored by then. */
export class RunFailure extends LogbookError {
  override name = 'RunFailure';
  readonly summary: RunSummary;

  constructor(summary: RunSummary, cause: unknown) {
    // No `cause`: Lambda would log it whole, and an SDK's error can hold the signed request.
    super(`${summary.cluster}: ${messageOf(cause)}`);
    this.summary = summary;
    if (cause instanceof Error && !(cause instanceof LogbookError)) this.stack = cause.stack;
  }

  /** The run's log line. */
  toJSON(): RunSummary & { error: string } {
    return { ...this.summary, error: this.message };
  }
}

/** A run that failed before its first step, say for want of credentials, is still a run. */
export function asRunFailure(error: unknown, labels: RunLabels): RunFailure {
  return error instanceof RunFailure ? error : new RunFailure(emptySummary(labels), error);
}
