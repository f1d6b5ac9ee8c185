// What the three Lambda functions have in common.

import type * as z from 'zod';
import { Deadline } from './deadline.js';
import { LogbookError, messageOf } from './errors.js';
import type { Trigger } from './log/header.js';
import { parseVariables } from './settings.js';

/** The part of Lambda's context that a run uses. */
export interface LambdaContext {
  getRemainingTimeInMillis(): number;
  memoryLimitInMB?: string;
}

/**
 * Reads a function's settings and wires its job, once, as the function starts. Await the result in each run: bad
 * settings then fail the run, and not the start, so that they are logged like any other failure.
 */
export function startJob<Schema extends z.ZodObject, Job>(
  schema: Schema,
  wire: (settings: z.output<Schema>) => Job | Promise<Job>,
): Promise<Job> {
  const job = Promise.resolve().then(() => wire(parseVariables(schema, process.env)));
  job.catch(() => {});
  return job;
}

/** `lineOf` gives the log line of a run that failed. */
export async function runInTime<T>(
  context: LambdaContext,
  run: (deadline: Deadline) => Promise<T>,
  lineOf: (error: string) => object,
): Promise<T> {
  const deadline = deadlineOf(context);
  try {
    return await run(deadline);
  } catch (error) {
    logLine(lineOf(messageOf(error)));
    // Not the error itself: Lambda would log it whole, and an SDK's can hold the signed request.
    throw new LogbookError(messageOf(error));
  } finally {
    deadline.clear();
  }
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
