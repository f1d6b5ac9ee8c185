import type { Trigger } from '../../archive/header.js';
import { SECOND } from '../../time.js';

/** The part of Lambda's context that a run uses. */
export interface LambdaContext {
  getRemainingTimeInMillis(): number;
}

/** Time kept back to write the log line and the metrics. */
const MARGIN_MS = 2 * SECOND;

/** The stack's schedule sends `{"trigger":"schedule"}`. A schedule with no input sends EventBridge's own event. */
export function triggerOf(event: unknown): Trigger {
  const { trigger, source } = (event ?? {}) as { trigger?: unknown; source?: unknown };
  return trigger === 'schedule' || source === 'aws.scheduler' || source === 'aws.events' ? 'schedule' : 'manual';
}

/** Gives `work` a signal that fires shortly before Lambda would kill the function without a word. */
export async function beforeTimeout<T>(context: LambdaContext, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const remaining = context.getRemainingTimeInMillis();
  const controller = new AbortController();
  const giveUp = (): void => controller.abort(new Error("the run gave up before the function's timeout"));
  const timer = setTimeout(giveUp, remaining - Math.min(MARGIN_MS, remaining / 4));
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Not `console.log`: Lambda gives its lines a prefix, and CloudWatch then no longer sees JSON. */
export function logLine(value: object): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}
