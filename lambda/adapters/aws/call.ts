import { state as sdkWarnings } from '@aws-sdk/core/client';
import { codeOf, DeniedError, LogbookError, messageOf, TransientError } from '../../errors.js';
import { SECOND } from '../../time.js';
import { untilAborted } from '../deadline.js';

/** For every SDK client. The limit is on silence, not on the whole request, since a large batch takes long to put. */
export const CLIENT_CONFIG = { requestHandler: { connectionTimeout: 5 * SECOND, socketTimeout: 20 * SECOND } };

/** One request to AWS, in the words that an error needs. */
export interface AwsCall {
  /** The IAM action, such as `s3:PutObject`. */
  action: string;
  resource: string;
  /** Messages for the errors that this service has of its own, by their names. */
  known?: Record<string, string>;
}

const CREDENTIALS = /Credentials|Token|Signature|InvalidAccessKeyId|UnrecognizedClient|AuthorizationHeaderMalformed/;

/** What AWS answers with a 400 or a 409, though the request is sound. */
const TRANSIENT = /Throttl|ThroughputExceeded|RequestLimitExceeded|RequestTimeout|ConditionalRequestConflict/;

// On Node 20, each process would print that later releases of the SDK need Node 22. Ours is bundled, so users can do
// nothing about that, and this changes no copy but ours.
sdkWarnings.warningEmitted = true;

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

export function metadataOf(error: unknown): { httpStatusCode?: number; attempts?: number } {
  return (error as { $metadata?: object } | undefined)?.$metadata ?? {};
}

/** Runs `request` until `signal` ends it, and turns any failure into a message with its fix. */
export async function callAws<T>(call: AwsCall, signal: AbortSignal, request: () => Promise<T>): Promise<T> {
  try {
    // The SDK heeds a signal in a request, but not while it looks for credentials or waits to retry.
    return await untilAborted(request(), signal);
  } catch (error) {
    throw error instanceof LogbookError ? error : explain(error, call, signal);
  }
}

export function explain(error: unknown, { action, resource, known }: AwsCall, signal: AbortSignal): LogbookError {
  const name = nameOf(error);
  const status = metadataOf(error).httpStatusCode;
  const call = `${action} on ${resource}`;
  const network = 'Check the network (in a VPC: a NAT gateway or an endpoint), and any AWS_ENDPOINT_URL.';
  if (signal.aborted) {
    const fix = 'Raise the timeout: if AWS cannot be reached, a longer run says so.';
    return new TransientError(`${messageOf(signal.reason)} while waiting for ${call}. ${fix}`);
  }
  if (known?.[name]) return new LogbookError(known[name]);
  if (/Region is missing/.test(messageOf(error))) {
    return new LogbookError(`no AWS region is set for ${call}. Set AWS_REGION.`);
  }
  // AWS's own message for a bad signature quotes the request, with its session token.
  if (CREDENTIALS.test(name)) {
    return new DeniedError(
      `no valid AWS credentials for ${call} (${name}). Log in again, or check AWS_PROFILE and AWS_REGION.`,
    );
  }
  if (name.startsWith('AccessDenied')) {
    return new DeniedError(
      `this AWS identity may not do ${call}. Allow it in the identity's policy, and in any policy of the resource.`,
    );
  }
  if (status === undefined) {
    return new TransientError(`cannot reach AWS for ${call} (${codeOf(error) ?? name}). ${network}`);
  }
  const detail = messageOf(error).split('\n')[0]?.slice(0, 200);
  const message = `${call} failed with ${status} ${name}: "${detail}". Nothing is lost: fix the cause, and run again.`;
  if (status === 401 || status === 403) return new DeniedError(message);
  const mayPass = status === 429 || status >= 500 || TRANSIENT.test(name);
  return mayPass ? new TransientError(message) : new LogbookError(message);
}
