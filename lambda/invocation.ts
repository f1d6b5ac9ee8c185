import { Deadline } from './deadline.js';
import type { Trigger } from './log/header.js';

/** The part of Lambda's context that a run uses. */
export interface LambdaContext {
  getRemainingTimeInMillis(): number;
  memoryLimitInMB?: string;
}

export function deadlineOf(context: LambdaContext): Deadline {
  return new Deadline().endWithin(context.getRemainingTimeInMillis(), "the function's timeout");
}

/** The stack's schedule sends `{"trigger":"schedule"}`. A schedule with no input sends EventBridge's own event. */
export function triggerOf(event: unknown): Trigger {
  const { trigger, source } = (event ?? {}) as { trigger?: unknown; source?: unknown };
  return trigger === 'schedule' || source === 'aws.scheduler' || source === 'aws.events' ? 'schedule' : 'manual';
}

/** Not `console.log`: Lambda gives its lines a prefix, and CloudWatch then no longer sees JSON. */
export function logLine(value: object): void {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}
