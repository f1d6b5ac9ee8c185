import type { Agent } from 'node:http';
import https from 'node:https';
import { state as sdkWarnings } from '@aws-sdk/core/client';
import { untilAborted } from '../../deadline.js';
import { codeOf, DeniedError, LogbookError, messageOf, TransientError } from '../../errors.js';
import { chooseProxy, throughProxy } from '../../http/proxy.js';
import { SECOND } from '../../time.js';
import { login } from './login.js';

/** For every SDK client. Each reads it afresh, and so gets connections of its own to destroy. */
export const CLIENT_CONFIG = {
  get requestHandler() {
    const { HTTPS_PROXY, https_proxy } = process.env;
    const httpsAgent = HTTPS_PROXY || https_proxy ? proxyAgent() : undefined;
    // The limit is on silence, not on the whole request, since a large batch takes long to put.
    return { connectionTimeout: 5 * SECOND, socketTimeout: 20 * SECOND, httpsAgent };
  },
  /** For the clients that the SDK makes to log in. Those for SSO inherit nothing from ours. */
  get clientConfig() {
    return { requestHandler: this.requestHandler };
  },
  get credentialDefaultProvider() {
    return login.provider;
  },
};

/** The SDK ignores HTTPS_PROXY. One client talks to several hosts, so NO_PROXY is asked for each connection. */
function proxyAgent(): Agent {
  const asTheSdkMakesIt = new https.Agent({ keepAlive: true, maxSockets: 50 });
  return throughProxy(asTheSdkMakesIt, (server) => chooseProxy(server, process.env));
}

/** A secret or a table is served only in its own region, which its ARN names. Undefined for a plain name. */
export function regionOfArn(resource: string | undefined): string | undefined {
  return /^arn:[^:]+:[^:]+:([^:]+):/.exec(resource ?? '')?.[1];
}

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

/** S3 and DynamoDB pass on a key's refusal under the names of their own errors. */
const FROM_KMS = /\bkms:[A-Z]|\bKMS\b/;

/** The TypeErrors that Node throws for a wrong endpoint, or a line break in a credential. */
const BAD_SETTING = ['ERR_INVALID_URL', 'ERR_INVALID_CHAR', 'ERR_INVALID_PROTOCOL'];

/** How the SDK refuses a command that lacks a field. */
const BAD_INPUT = /^(No|Empty) value provided for input/;

/** Room for a denial, which names the caller, the action, the resource and the kind of policy, in that order. */
const MAX_REASON = 900;

// On Node 20, each process would print that later releases of the SDK need Node 22. Ours is bundled, so users can do
// nothing about that, and this changes no copy but ours.
sdkWarnings.warningEmitted = true;

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

export function metadataOf(error: unknown): { httpStatusCode?: number; attempts?: number } {
  return (error as { $metadata?: object } | undefined)?.$metadata ?? {};
}

/** For `catch`: the error of this name, with this in its message, is an answer, and gives undefined. */
export function ignoring(name: string, words = ''): (error: unknown) => undefined {
  return (error) => {
    if (nameOf(error) !== name || !messageOf(error).includes(words)) throw error;
  };
}

/** It is given the options for the SDK's `send`. */
export type AwsRequest<T> = (options: { abortSignal: AbortSignal }) => Promise<T>;

/** Runs `request` until `signal` ends it, and turns any failure into a message with its fix. */
export async function callAws<T>(call: AwsCall, signal: AbortSignal, request: AwsRequest<T>): Promise<T> {
  try {
    // The SDK heeds a signal in a request, but not while it looks for credentials or waits to retry.
    return await untilAborted(request({ abortSignal: signal }), signal);
  } catch (error) {
    throw explain(error, call, signal);
  }
}

/** For a command that only Ctrl-C ends. */
export function askAws<T>(action: string, resource: string, request: () => Promise<T>): Promise<T> {
  return callAws({ action, resource }, new AbortController().signal, request);
}

/** A mistake in our own code stays what it is, with its stack: no retry and no change to the network would help. */
function isOurMistake(error: unknown): boolean {
  if (metadataOf(error).httpStatusCode !== undefined || BAD_SETTING.includes(codeOf(error) ?? '')) return false;
  const isOfLanguage = [TypeError, RangeError, ReferenceError, SyntaxError].some((kind) => error instanceof kind);
  return isOfLanguage || BAD_INPUT.test(messageOf(error));
}

export function explain(error: unknown, { action, resource, known }: AwsCall, signal: AbortSignal): unknown {
  if (error instanceof LogbookError || isOurMistake(error)) return error;
  const name = nameOf(error);
  const status = metadataOf(error).httpStatusCode;
  const call = `${action} on ${resource}`;
  const network =
    'Check the network (in a VPC: a NAT gateway or an endpoint), and any HTTPS_PROXY or AWS_ENDPOINT_URL.';
  if (signal.aborted) {
    const fix = 'Raise the timeout: if AWS cannot be reached, a longer run says so.';
    return new TransientError(`${messageOf(signal.reason)} while waiting for ${call}. ${fix}`);
  }
  const reason = messageOf(error).split('\n')[0]?.slice(0, MAX_REASON) ?? '';
  if (status !== undefined && status < 500 && !TRANSIENT.test(name) && FROM_KMS.test(`${name} ${reason}`)) {
    return new DeniedError(
      `the KMS key refused ${call}. Check that it is enabled, and that both its policy and this identity's allow its ` +
        `use. AWS says: "${reason}"`,
    );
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
      `this AWS identity may not do ${call}. Allow it in the identity's policy, and in any policy of the resource. ` +
        `AWS says: "${reason}"`,
    );
  }
  if (status === undefined) {
    const cause = codeOf(error) ?? (name === 'Error' ? reason : name);
    return new TransientError(`cannot reach AWS for ${call} (${cause}). ${network}`);
  }
  const message = `${call} failed with ${status} ${name}: "${reason}". Nothing is lost: fix the cause, and run again.`;
  if (status === 401 || status === 403) return new DeniedError(message);
  const mayPass = status === 429 || status >= 500 || TRANSIENT.test(name);
  return mayPass ? new TransientError(message) : new LogbookError(message);
}
